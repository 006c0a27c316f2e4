#include "core/capture/counters/trap_cost.h"

#include "core/base/job_state.h"
#include "core/capture/capture.h"
#include "core/capture/counters/tally.h"
#include "lib/string.h"

#define TRIALS 8

struct trap_cost {
    unsigned trials;
    u64 least[TALLY_COLUMNS];
};

/* Cores of one kind share them, so that one CPU cannot trade a site away under another's trial. */
static struct trap_cost costs[CORE_KIND_COUNT][PROBE_TRAP_COUNT] JOB_STATE;

/* One that was interrupted is void: a signal's handler or another thread may have run in it. */
static void end_trial(struct trap_cost *cost, const u64 *before, const u64 *now)
{
    if (now[TALLY_INTERRUPTS] != before[TALLY_INTERRUPTS] ||
        now[TALLY_SWITCHES] != before[TALLY_SWITCHES])
        return;
    for (size_t i = 0; i < tally_width(); i++) {
        u64 gain = now[i] - before[i];

        cost->least[i] = cost->trials ? MIN(cost->least[i], gain) : gain;
    }
    cost->trials++;
}

/* Never more than the thread has gained since its last refund, so no region is below nothing. */
static void refund(struct cpu_counters *own, const struct trap_cost *by_kind)
{
    struct thread_counters *thread = own->thread;

    for (size_t i = 0; i < tally_width(); i++) {
        u64 amount = 0;

        for (size_t kind = 0; kind < PROBE_TRAP_COUNT; kind++)
            amount += thread->traps_owed[kind] * by_kind[kind].least[i];
        amount = MIN(amount, thread->tally[i] - thread->at_last_refund[i]);
        thread->tally[i] -= amount;
        thread->at_last_refund[i] = thread->tally[i];
        own->tally[i] -= MIN(amount, own->tally[i]);
    }
    memset(thread->traps_owed, 0, sizeof(thread->traps_owed));
}

bool trap_cost_refund(struct cpu *cpu, enum probe_trap kind)
{
    struct cpu_counters *own = counters_of[cpu->index];
    struct trap_cost *by_kind = costs[own->bank.caps.core], *cost = &by_kind[kind];
    bool ends_trial = own->on_trial == cost;

    own->on_trial = NULL;
    if (!cpu->capture->gate_open)
        return true;
    own->thread->traps_owed[kind]++;
    if (cost->trials < TRIALS && ends_trial)
        end_trial(cost, own->before_trial, own->tally);
    if (cost->trials < TRIALS) {
        own->on_trial = cost;
        memcpy(own->before_trial, own->tally, sizeof(own->tally));
        return false;
    }
    refund(own, by_kind);
    return true;
}
