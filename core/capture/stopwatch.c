/*
 * How long the program ran with capture on, over all CPUs. From it the host tells whether a rate
 * was reached, and why a capture is empty.
 */

#include "core/base/clock.h"
#include "core/capture/facility.h"
#include "core/link/notes.h"
#include "core/memory/pages.h"

#define CACHE_LINE_SIZE 64

static struct stopwatch {
    bool has_thread, gate_open;
    u64 since, total;
} __attribute__((aligned(CACHE_LINE_SIZE))) stopwatches[MAX_CPUS] JOB_STATE;

/* Brings a CPU's stopwatch up to now, ahead of a change. */
static struct stopwatch *settle(const struct cpu *cpu)
{
    struct stopwatch *watch = &stopwatches[cpu->index];
    u64 now = clock_now();

    if (watch->has_thread && watch->gate_open)
        watch->total += now - watch->since;
    watch->since = now;
    return watch;
}

static const struct failure *prepare(bool *is_used)
{
    *is_used = true;
    return NULL;
}

static void thread_arrives(struct cpu *cpu, struct thread *thread)
{
    (void)thread;
    settle(cpu)->has_thread = true;
}

static void thread_leaves(struct cpu *cpu, struct thread *thread)
{
    (void)thread;
    settle(cpu)->has_thread = false;
}

static void gate(struct cpu *cpu, bool open)
{
    settle(cpu)->gate_open = open;
}

static void finish(void)
{
    u64 total = 0;
    bool has_run = false;

    for_each_program_cpu(cpu) {
        total += stopwatches[cpu->index].total;
        has_run |= stopwatches[cpu->index].since != 0;
    }
    if (has_run)
        run_report_statistic("capture_time_ns", clock_to_ns(total));
}

const struct facility stopwatch_facility = {
    .prepare = prepare,
    .thread_arrives = thread_arrives,
    .thread_leaves = thread_leaves,
    .gate = gate,
    .finish = finish,
};
