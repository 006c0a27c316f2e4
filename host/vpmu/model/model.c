#include "host/vpmu/model/model.h"

#include <string.h>

#include "host/vpmu/cpu.h"
#include "host/vpmu/model/predictor.h"
#include "host/vpmu/report.h"

enum {
    WIDEST_ACCESS = 32,
};

struct model {
    struct private_caches *caches;
    u64 retired_at;           /* the cycle at which the last run did */
    u64 recent_code[L1_SETS]; /* the linear line last fetched in each set, which is sure to hit */
    unsigned access_count;
    struct access accesses[LONGEST_BLOCK]; /* of instructions that have yet to retire */
    struct tlbs tlbs;
    struct predictor predictor;
};

void model_resume(struct cpu *cpu)
{
    if (!cpu->model) {
        cpu->model = allocate(1, sizeof(struct model));
        cpu->model->caches = memory_create_caches(cpu->index);
        tlbs_create(&cpu->model->tlbs);
    }
    cpu->model->retired_at = cpu_now(cpu);
    cpu->model->access_count = 0;
}

void model_forget_accesses(struct cpu *cpu)
{
    if (cpu->model)
        cpu->model->access_count = 0;
}

void model_flush_tlbs(struct cpu *cpu)
{
    if (cpu->model) {
        tlbs_flush(&cpu->model->tlbs);
        memset(cpu->model->recent_code, 0, sizeof(cpu->model->recent_code));
    }
}

static void stall(struct cpu *cpu, enum event reason, unsigned cycles)
{
    cpu->events[EVENT_CYCLES] += cycles;
    cpu->events[reason] += cycles;
}

static bool is_cache_miss(const struct lookup *lookup, enum data_source level)
{
    return lookup->source > level && lookup->source != FROM_DEVICE;
}

static bool is_all_hits(const struct lookup *lookup)
{
    return lookup->source == FROM_L1 && lookup->translation.result == TLB_L1_HIT;
}

static void count_outer_caches(struct cpu *cpu, const struct lookup *lookup)
{
    cpu->events[EVENT_L2_REFERENCES] += is_cache_miss(lookup, FROM_L1);
    cpu->events[EVENT_L2_MISSES] += is_cache_miss(lookup, FROM_L2);
    cpu->events[EVENT_L3_MISSES] += is_cache_miss(lookup, FROM_PEER);
}

OUT_OF_LINE static unsigned wait_for_data(struct cpu *cpu, const struct lookup *lookup,
                                          bool is_store)
{
    enum tlb_result tlb = lookup->translation.result;

    count_outer_caches(cpu, lookup);
    cpu->events[EVENT_L1D_MISSES] += is_cache_miss(lookup, FROM_L1);
    cpu->events[EVENT_L1_DTLB_MISSES] += tlb != TLB_L1_HIT;
    cpu->events[EVENT_DATA_WALKS] += tlb == TLB_WALK;
    cpu->events[is_store ? EVENT_STORE_WALKS : EVENT_LOAD_WALKS] += tlb == TLB_WALK;
    stall(cpu, EVENT_BACK_END_STALLS, lookup_latency(lookup));
    return lookup_latency(lookup);
}

/* Gives the stall. */
static unsigned look_up_data(struct cpu *cpu, struct lookup *lookup, u64 address, bool is_store)
{
    struct model *model = cpu->model;

    lookup->linear = address;
    lookup->translation = tlbs_translate(&model->tlbs, &model->tlbs.data, cpu->guest, address);
    lookup->source = memory_access(model->caches, lookup->translation.physical, is_store);
    return usually(is_all_hits(lookup)) ? 0 : wait_for_data(cpu, lookup, is_store);
}

/* Only IBS asks, so nothing else pays for the call. */
static u8 size_of(const struct cpu *cpu, u32 info)
{
    return ibs_is_enabled(&cpu->ibs) ? (u8)BIT(qemu_plugin_mem_size_shift(info)) : 0;
}

/* QEMU splits wide operands, and one instruction may touch many places. */
OUT_OF_LINE static void add_to_access(struct cpu *cpu, struct access *access, u64 address, u32 info,
                                      u8 kinds)
{
    struct lookup later = {0};

    if (address == access->first.linear)
        access->first_kinds |= kinds;
    else if (address == access->first.linear + access->size && kinds == access->first_kinds)
        access->size = (u8)lesser(access->size + size_of(cpu, info), WIDEST_ACCESS);
    if (address >> LINE_SHIFT != access->last_line || kinds & ~access->kinds)
        access->stall += look_up_data(cpu, &later, address, kinds & ACCESS_STORE);
    if (kinds & ~access->kinds & ACCESS_STORE) {
        access->later_store = later;
        access->stores_later = true;
    }
    access->last_line = address >> LINE_SHIFT;
    access->kinds |= kinds;
}

ALL_INLINE void model_on_access(unsigned cpu_index, u32 info, u64 address, void *data)
{
    struct cpu *cpu = &cpus[cpu_index];
    const struct instruction *instruction = data;
    struct model *model = cpu->model;

    if (!cpu->is_modelled)
        return;

    /* An abandoned instruction runs again as a block of its own, but retires as part of the old. */
    u16 index = cpu->abandoned.block ? (u16)cpu->abandoned.first : instruction->index;
    u8 kinds = instruction->is_locked   ? ACCESS_LOAD | ACCESS_STORE
               : info & qemu.store_flag ? ACCESS_STORE
                                        : ACCESS_LOAD;
    struct access *access = &model->accesses[model->access_count];

    if (model->access_count > 0 && access[-1].index >= index) {
        add_to_access(cpu, &access[-1], address, info, kinds);
        return;
    }
    model->access_count++;
    access->index = index;
    access->stores_later = false;
    access->size = size_of(cpu, info);
    access->kinds = access->first_kinds = kinds;
    access->last_line = address >> LINE_SHIFT;
    access->stall = look_up_data(cpu, &access->first, address, kinds & ACCESS_STORE);
}

static void wait_for_code(struct cpu *cpu, const struct lookup *lookup)
{
    count_outer_caches(cpu, lookup);
    cpu->events[EVENT_L1I_MISSES] += is_cache_miss(lookup, FROM_L1);
    cpu->events[EVENT_L1_ITLB_MISSES] += lookup->translation.result == TLB_L2_HIT;
    cpu->events[EVENT_FETCH_WALKS] += lookup->translation.result == TLB_WALK;
    stall(cpu, EVENT_FRONT_END_STALLS, lookup_latency(lookup));
}

OUT_OF_LINE static void look_up_code(struct cpu *cpu, u64 address)
{
    struct tlbs *tlbs = &cpu->model->tlbs;
    struct lookup lookup = {
        .linear = address,
        .translation = tlbs_translate(tlbs, &tlbs->instructions, cpu->guest, address),
    };

    lookup.source = memory_fetch(cpu->model->caches, lookup.translation.physical);
    if (!is_all_hits(&lookup))
        wait_for_code(cpu, &lookup);
    ibs_see_fetch(cpu, &lookup);
}

static void fetch(struct cpu *cpu, u64 address)
{
    u64 line = address >> LINE_SHIFT;
    u64 *recent = &cpu->model->recent_code[line % L1_SETS];

    cpu->events[EVENT_FETCHES]++;
    if (*recent != line || cpu->ibs.registers[IBS_FETCH_CONTROL] & FETCH_ENABLE) {
        *recent = line;
        look_up_code(cpu, address);
    }
}

static void fetch_lines(struct cpu *cpu, const struct run *run)
{
    u64 address = run_address(run, run->first);
    u64 last_line = (run_fall_through(run) - 1) >> LINE_SHIFT;

    fetch(cpu, address);
    for (u64 line = address >> LINE_SHIFT; line < last_line; line++)
        fetch(cpu, (line + 1) << LINE_SHIFT);
}

static void count_kinds(struct cpu *cpu, u8 kinds)
{
    bool loads = kinds & ACCESS_LOAD, stores = kinds & ACCESS_STORE;

    cpu->events[EVENT_LOADS] += loads;
    cpu->events[EVENT_STORES] += stores;
    cpu->events[EVENT_LOADS_AND_STORES] += (unsigned)(loads + stores);
}

static void count_load_source(struct cpu *cpu, const struct lookup *lookup)
{
    if (usually(lookup->source == FROM_L1)) {
        cpu->events[EVENT_LOAD_L1_HITS]++;
        return;
    }
    cpu->events[EVENT_LOAD_L1_MISSES] += is_cache_miss(lookup, FROM_L1);
    cpu->events[EVENT_LOAD_L2_MISSES] += is_cache_miss(lookup, FROM_L2);
    cpu->events[EVENT_LOAD_L3_MISSES] += is_cache_miss(lookup, FROM_PEER);
}

/* Gives how many of the recorded accesses belong to the run. */
static unsigned count_accesses(struct cpu *cpu, const struct run *run)
{
    const struct model *model = cpu->model;
    unsigned count = 0;

    for (; count < model->access_count && model->accesses[count].index < run->end; count++) {
        const struct access *access = &model->accesses[count];

        if (run->block->instructions[access->index].repeated)
            continue;
        count_kinds(cpu, access->kinds);
        if (access->kinds & ACCESS_LOAD)
            count_load_source(cpu, &access->first);
    }
    /* Once, however its rounds were spread over blocks and interrupts. */
    if (run_last(run)->repeated)
        count_kinds(cpu, run_last(run)->repeated);
    return count;
}

/* True if it was mispredicted. */
static bool count_branch(struct cpu *cpu, const struct run *run)
{
    static const enum event kinds[] = {
        [FLOW_CONDITIONAL] = EVENT_CONDITIONAL_BRANCHES,
        [FLOW_CALL] = EVENT_CALLS,
        [FLOW_INDIRECT_CALL] = EVENT_CALLS,
        [FLOW_RETURN] = EVENT_RETURNS,
        [FLOW_FAR] = EVENT_FAR_BRANCHES,
    };
    enum flow flow = run_last(run)->flow;

    if (flow == FLOW_NEXT || flow == FLOW_SOFTWARE_INTERRUPT)
        return false;
    if (flow != FLOW_JUMP && flow != FLOW_INDIRECT_JUMP)
        cpu->events[kinds[flow]]++;
    cpu->events[EVENT_TAKEN_BRANCHES] += run_ends_in_taken_branch(run);
    if (!predictor_missed(&cpu->model->predictor, run))
        return false;
    cpu->events[EVENT_BRANCH_MISSES]++;
    stall(cpu, EVENT_FRONT_END_STALLS, MISPREDICTION_CYCLES);
    return true;
}

void model_retire(struct cpu *cpu, const struct run *run)
{
    struct model *model = cpu->model;
    struct modelled_run modelled = {run, model->accesses, .access_count = count_accesses(cpu, run)};

    fetch_lines(cpu, run);
    modelled.mispredicted = count_branch(cpu, run);
    modelled.cycles = cpu_now(cpu) - model->retired_at;
    if (ibs_is_enabled(&cpu->ibs))
        ibs_see_run(cpu, &modelled);
    if (cpu->lbr.is_on)
        lbr_see_run(cpu, &modelled);
    if (cpu->pebs.counters)
        pebs_see_run(cpu, &modelled);
    model->retired_at = cpu_now(cpu);
    model->access_count = 0;
}
