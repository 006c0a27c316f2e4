#include "host/vpmu/execution.h"

#include "host/vpmu/cpu.h"
#include "host/vpmu/model/model.h"
#include "host/vpmu/translation.h"

static void open_tally(struct cpu *cpu)
{
    u64 most = field_of(TALLY_INSTRUCTIONS, TALLY_INSTRUCTIONS);
    u64 *limit = cpu->pt.is_triggered ? &cpu->traced_tally_limit : &cpu->tally_limit;

    if (!cpu->is_watched && cpu->due > cpu_now(cpu))
        *limit = as_field(lesser(cpu->due - cpu_now(cpu), most), TALLY_INSTRUCTIONS);
}

OUT_OF_LINE static void follow_ring(struct cpu *cpu)
{
    if (cpu->in_user_mode == guest_in_user_mode(cpu->guest))
        return;
    counters_catch_up(cpu);
    energy_leave_ring(cpu);
    cpu->in_user_mode = !cpu->in_user_mode;
    counters_plan(cpu);
}

static void retire(struct cpu *cpu, const struct run *run)
{
    if (run->first == run->end) {
        model_forget_accesses(cpu);
        return;
    }

    const struct instruction *last = run_last(run);

    cpu_count_retired(cpu, run->end - run->first, last->flow != FLOW_NEXT);
    if (cpu->is_modelled)
        model_retire(cpu, run);
    if (cpu->pt.is_triggered)
        pt_retire(cpu, run);
    if (last->role == ROLE_WRITE_CR3 || last->role == ROLE_FLUSH_TLB)
        model_flush_tlbs(cpu);
    if (last->flow == FLOW_FAR)
        follow_ring(cpu);
}

static struct run take_whole_block(struct cpu *cpu, u64 next)
{
    struct run run = {cpu->block, cpu->start, .end = cpu->block->count, .next = next};

    cpu->block = &no_block;
    return run;
}

/* The CPU is between instructions, at `next`. */
static void arrive(struct cpu *cpu, u64 next)
{
    cpu_close_tally(cpu);
    if (cpu->block != &no_block) {
        struct run run = take_whole_block(cpu, next);

        if (run.block->may_stop_short && next == run_address(&run, run.end - 1))
            run.end--;
        retire(cpu, &run);
    } else if (cpu->abandoned.block && next != run_address(&cpu->abandoned, cpu->abandoned.first)) {
        /* It ran unseen: we carried it out, or QEMU did, in a block that has no callback. */
        cpu->abandoned.next = next;
        retire(cpu, &cpu->abandoned);
        cpu->abandoned.block = NULL;
    }
}

static void drop_abandoned(struct cpu *cpu)
{
    cpu->abandoned.block = NULL;
    model_forget_accesses(cpu);
}

/* Retires the instructions before `rip`. False if that is no instruction of the running block. */
static bool cut_block(struct cpu *cpu)
{
    u64 rip = cpu->guest->rip;

    cpu_close_tally(cpu);
    for (unsigned i = 0; i < cpu->block->count; i++) {
        if (cpu->start + cpu->block->instructions[i].offset == rip) {
            struct run run = take_whole_block(cpu, rip);

            run.end = i;
            retire(cpu, &run);
            cpu->abandoned = (struct run){run.block, run.start, .first = i, .end = i + 1};
            return true;
        }
    }
    return false;
}

/* Does all that has fallen due. An interrupt is taken before the block that was about to run. */
static void attend(struct cpu *cpu)
{
    cpu->due = UINT64_MAX;
    counters_catch_up(cpu);
    counters_plan(cpu);
    if (cpu->pt.is_triggered)
        pt_attend(cpu);

    bool interrupted = apic_send_due(cpu);
    bool alarm_rang = instruction_clock_attend(cpu);
    bool block_is_gone = translation_review(cpu);

    if (interrupted || alarm_rang || block_is_gone)
        qemu.leave_block(cpu->qemu_cpu);
}

static void enter(struct cpu *cpu, const struct block *block)
{
    cpu->block = block;
    cpu->start = cpu->guest->rip;
}

OUT_OF_LINE static void attend_and_enter(struct cpu *cpu, const struct block *block)
{
    cpu->block = &no_block;
    attend(cpu);
    if (pebs_must_step(&cpu->pebs, block)) {
        cpu->guest->mode |= MODE_SHADOW;
        qemu.leave_block(cpu->qemu_cpu);
    }
    enter(cpu, block);
}

static void enter_if_nothing_is_due(struct cpu *cpu, const struct block *block)
{
    if (usually(cpu_now(cpu) < cpu->due))
        enter(cpu, block);
    else
        attend_and_enter(cpu, block);
}

/* QEMU 7.2 enters a rep instruction's block once for every round. */
static bool is_another_round(const struct cpu *cpu, const struct block *block)
{
    return block == cpu->block && block->instructions[0].repeated && cpu->guest->rip == cpu->start;
}

OUT_OF_LINE static void follow_any_block(struct cpu *cpu, const struct block *block)
{
    arrive(cpu, cpu->guest->rip);
    if (cpu->abandoned.block)
        drop_abandoned(cpu);
    enter_if_nothing_is_due(cpu, block);
    open_tally(cpu);
}

OUT_OF_LINE ALL_INLINE static void follow_block_closely(struct cpu *cpu, const struct block *block)
{
    struct run run = take_whole_block(cpu, cpu->guest->rip);

    retire(cpu, &run);
    enter_if_nothing_is_due(cpu, block);
}

static void follow_fetched_block(struct cpu *cpu, const struct block *block)
{
    const struct block *done = cpu->block;
    u64 end = cpu->start + done->size;

    enter(cpu, block);
    cpu_count_retired(cpu, done->count, done->branches);
    model_end_block(cpu, done->flow, end, cpu->start);
    if (!usually(cpu_now(cpu) < cpu->due))
        attend_and_enter(cpu, cpu->block);
}

OUT_OF_LINE ALL_INLINE static void fetch_and_follow_block(struct cpu *cpu,
                                                          const struct block *block)
{
    model_fetch(cpu, cpu->start, cpu->start + cpu->block->size);
    follow_fetched_block(cpu, block);
}

/* This runs every four instructions or so, and is nearly all that counting costs. */
OUT_OF_LINE ALL_INLINE void execution_on_block(unsigned cpu_index, void *block)
{
    struct cpu *cpu = cpu_at(cpu_index);
    const struct block *done = cpu->block;
    u64 tally = cpu->tally + done->weight;

    if (usually(tally < cpu->tally_limit)) {
        cpu->tally = tally;
        enter(cpu, block);
    } else if (tally < cpu->traced_tally_limit) {
        u64 after = cpu->start + done->size;

        cpu->tally = tally;
        enter(cpu, block);
        pt_near_branch(cpu, done->flow, after, cpu->start);
    } else if (done->is_plain && cpu->is_watched) {
        follow_block_closely(cpu, block);
    } else if (cpu->is_modelled || !is_another_round(cpu, block)) {
        follow_any_block(cpu, block);
    }
}

ALL_INLINE void execution_on_modelled_block(unsigned cpu_index, void *block)
{
    struct cpu *cpu = cpu_at(cpu_index);
    const struct block *done = cpu->block;

    if (!usually(cpu->only_counts) || !usually(done->is_plain))
        execution_on_block(cpu_index, block);
    else if (usually(model_fetch_again(cpu, cpu->start, cpu->start + done->size)))
        follow_fetched_block(cpu, block);
    else
        fetch_and_follow_block(cpu, block);
}

static void on_rewound(struct qemu_cpu *qemu_cpu)
{
    cut_block(cpu_of(qemu_cpu));
}

static void enter_handler(struct cpu *cpu, u64 from)
{
    drop_abandoned(cpu);
    if (cpu->lbr.is_on)
        lbr_see_interrupt(cpu, from);
    follow_ring(cpu);
    if (cpu->pt.is_triggered)
        pt_interrupt(cpu, from);
}

/* Some faults come with no rewinding, and `rip` is then the only sign of where the block ended. */
static void stop_at_exception(struct cpu *cpu)
{
    const struct block *block = cpu->block;
    u64 rip = cpu->guest->rip;
    bool has_looped = block->loop_offset >= 0 && rip == cpu->start + (u64)block->loop_offset;

    if (has_looped || !cut_block(cpu))
        arrive(cpu, rip);
    else if (run_last(&cpu->abandoned)->flow == FLOW_SOFTWARE_INTERRUPT)
        cpu_count_retired(cpu, 1, 1); /* QEMU raises it like a fault, but it retires */
}

/* It strikes between blocks, even where the last one has jumped back into itself. */
static void on_breakpoint(struct qemu_cpu *qemu_cpu)
{
    struct cpu *cpu = cpu_of(qemu_cpu);

    arrive(cpu, cpu->guest->rip);
    qemu.handle_breakpoint(qemu_cpu);
}

static void on_exception(struct qemu_cpu *qemu_cpu)
{
    struct cpu *cpu = cpu_of(qemu_cpu);
    u64 from = cpu->guest->rip;

    stop_at_exception(cpu);
    qemu.deliver_exception(qemu_cpu);
    enter_handler(cpu, from);
}

/*
 * QEMU 10 sets RF in an interrupt's frame, as if it were a fault's, and the guest would then pass a
 * breakpoint at which it was interrupted. Silicon leaves the flag as it is.
 */
static void clear_pushed_resume_flag(const struct guest_state *guest)
{
    u64 flags;

    if (guest->mode & MODE_LONG && find_written_page(guest, guest->rsp + 2 * sizeof(u64), &flags))
        write_physical(flags, sizeof(u64), read_physical(flags, sizeof(u64)) & ~RFLAGS_RESUME);
}

static bool on_interrupt(struct qemu_cpu *qemu_cpu, int requests)
{
    struct cpu *cpu = cpu_of(qemu_cpu);
    u64 from = cpu->guest->rip, stack = cpu->guest->rsp;
    bool was_resuming = cpu->guest->rflags & RFLAGS_RESUME;

    arrive(cpu, from);

    /* QEMU also comes here for requests that are masked, or that lead to no handler. */
    bool served = qemu.deliver_interrupt(qemu_cpu, requests);

    if (cpu->guest->rip == from && cpu->guest->rsp == stack)
        return served;
    if (!was_resuming)
        clear_pushed_resume_flag(cpu->guest);
    enter_handler(cpu, from);
    return served;
}

const struct qemu_hooks execution_hooks = {
    .rewound = on_rewound,
    .breakpoint = on_breakpoint,
    .exception = on_exception,
    .interrupt = on_interrupt,
};
