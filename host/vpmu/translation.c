#include "host/vpmu/translation.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "host/vpmu/execution.h"
#include "host/vpmu/model/model.h"
#include "host/vpmu/report.h"
#include "host/vpmu/system_instructions.h"

enum {
    LONGEST_INSTRUCTION = 15,
    LONGEST_ATTEMPT = 32, /* QEMU reads a little past the limit before it refuses an instruction */
    REVIEW_CYCLES = 1 << 24,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct block *newest_block;

static atomic_bool planting_accesses;
static bool accesses_everywhere; /* no translation without them is left */
static bool accesses_used_lately;

static void plant_callbacks(struct qemu_plugin_insn *insn, struct instruction *instruction)
{
    qemu_exec_callback *callback = system_instruction_callback(instruction->role);

    if (callback)
        qemu_plugin_register_vcpu_insn_exec_cb(insn, callback, QEMU_WRITES_REGISTERS, instruction);
    if (planting_accesses)
        qemu_plugin_register_vcpu_mem_cb(insn, model_access_callback(instruction),
                                         QEMU_NO_REGISTERS, QEMU_LOADS_AND_STORES, instruction);
}

static void describe_instruction(struct block *block, unsigned index,
                                 const struct qemu_plugin_insn *insn, u64 start)
{
    struct instruction *instruction = &block->instructions[index];
    u8 bytes[LONGEST_ATTEMPT];
    int64_t displacement;

    qemu_copy_instruction(insn, bytes);

    bool is_direct =
        instruction_decode(instruction, bytes, qemu_plugin_insn_size(insn), &displacement);

    instruction->index = (u16)index;
    instruction->offset = (u16)(qemu_plugin_insn_vaddr(insn) - start);
    if (is_direct && displacement < 0 &&
        instruction->offset + instruction->size + displacement >= 0)
        block->loop_offset = (int)(instruction->offset + instruction->size + displacement);
}

/*
 * QEMU runs a rep instruction by jumping back to it. And where an instruction turns out to cross a
 * page, QEMU leaves it to the next block, yet 7.2 still lists the part that it had read.
 */
static bool may_stop_short(const struct block *block, u64 start)
{
    const struct instruction *last = &block->instructions[block->count - 1];
    bool may_cross_page = (start + last->offset) % PAGE_SIZE + LONGEST_INSTRUCTION > PAGE_SIZE;

    return last->repeated ||
           (may_cross_page && block->count > 1 && block->loop_offset != last->offset);
}

static void translate(u64 plugin_id, struct qemu_plugin_tb *tb)
{
    unsigned count = (unsigned)qemu_plugin_tb_n_insns(tb);
    u64 start = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(tb, 0));
    struct block *block = allocate(1, sizeof(*block) + count * sizeof(struct instruction));
    const struct instruction *last = &block->instructions[count - 1];

    (void)plugin_id;
    block->count = count;
    block->loop_offset = -1;
    for (unsigned i = 0; i < count; i++) {
        struct qemu_plugin_insn *insn = qemu_plugin_tb_get_insn(tb, i);

        describe_instruction(block, i, insn, start);
        plant_callbacks(insn, &block->instructions[i]);
    }
    block->size = (u16)(last->offset + last->size);
    block->flow = last->flow;
    block->branches = last->flow != FLOW_NEXT;
    block->may_stop_short = may_stop_short(block, start);
    block->is_plain = last->flow < FLOW_FAR && last->role == ROLE_NONE && !block->may_stop_short;
    block->weight =
        block->is_plain ? as_field(count, TALLY_INSTRUCTIONS) | block->branches : TALLY_OVERWEIGHT;
    qemu_plugin_register_vcpu_tb_exec_cb(
        tb, planting_accesses ? execution_on_modelled_block : execution_on_block, QEMU_NO_REGISTERS,
        block);

    pthread_mutex_lock(&lock);
    block->older = newest_block;
    newest_block = block;
    pthread_mutex_unlock(&lock);
}

static bool awaits_retirement(const struct block *block)
{
    for (unsigned i = 0; i < cpu_count; i++)
        if (cpus[i].block == block || cpus[i].abandoned.block == block)
            return true;
    return false;
}

/* QEMU has discarded every translation, and no CPU is running. */
static void forget_blocks(u64 plugin_id)
{
    (void)plugin_id;
    for (struct block **link = &newest_block; *link;) {
        struct block *block = *link;

        if (awaits_retirement(block)) {
            link = &block->older;
        } else {
            *link = block->older;
            free(block);
        }
    }
    accesses_everywhere = planting_accesses;

    /* QEMU 7.2 leaves each CPU pointing at callbacks that it has just freed. */
    for (unsigned i = 0; i < cpu_count && qemu.forget_access_callbacks; i++)
        qemu.forget_access_callbacks(cpus[i].qemu_cpu);
}

void translation_install(u64 plugin_id)
{
    qemu_plugin_register_vcpu_tb_trans_cb(plugin_id, translate);
    qemu_plugin_register_flush_cb(plugin_id, forget_blocks);
}

void translation_want_accesses(struct cpu *cpu, bool wanted)
{
    if (wanted == cpu->is_modelled)
        return;
    pthread_mutex_lock(&lock);

    bool must_translate_again = wanted && !accesses_everywhere;

    cpu->is_modelled = wanted;
    accesses_used_lately = true;
    if (wanted)
        planting_accesses = true;
    pthread_mutex_unlock(&lock);
    if (must_translate_again)
        qemu.discard_translations(cpu->qemu_cpu);
}

bool translation_review(struct cpu *cpu)
{
    bool unused = false;

    if (cpu_now(cpu) >= cpu->next_review) {
        cpu->next_review = cpu_now(cpu) + REVIEW_CYCLES;
        pthread_mutex_lock(&lock);
        for (unsigned i = 0; i < cpu_count; i++)
            accesses_used_lately |= cpus[i].is_modelled;
        unused = planting_accesses && !accesses_used_lately;
        if (unused)
            planting_accesses = accesses_everywhere = false;
        accesses_used_lately = false;
        pthread_mutex_unlock(&lock);
    }
    cpu_wake_at(cpu, cpu->next_review);
    if (unused)
        qemu.discard_translations(cpu->qemu_cpu);
    return unused;
}
