#include "core/capture/counters/trap_cost.h"

#include "core/capture/capture.h"
#include "core/capture/counters/tally.h"
#include "lib/string.h"

#define TRIALS 8

static void begin_trial(struct trap_cost *cost, const u64 *tally)
{
    cost->is_on_trial = true;
    memcpy(cost->before, tally, sizeof(cost->before));
}

/* One that was interrupted is void: a signal's handler or another thread may have run in it. */
static void end_trial(struct trap_cost *cost, const u64 *tally)
{
    cost->is_on_trial = false;
    if (tally[TALLY_INTERRUPTS] != cost->before[TALLY_INTERRUPTS] ||
        tally[TALLY_SWITCHES] != cost->before[TALLY_SWITCHES])
        return;
    for (size_t i = 0; i < tally_width(); i++) {
        u64 gain = tally[i] - cost->before[i];

        cost->least[i] = cost->trials ? MIN(cost->least[i], gain) : gain;
    }
    cost->trials++;
}

/* Never more than the thread has gained since its last refund, so no region is below nothing. */
static void refund(struct cpu_counters *own, struct thread_counters *thread, enum probe_trap kind)
{
    for (size_t i = 0; i < tally_width(); i++) {
        u64 amount = MIN(thread->traps_owed[kind] * own->trap_costs[kind].least[i],
                         thread->tally[i] - thread->at_last_refund[i]);

        thread->tally[i] -= amount;
        thread->at_last_refund[i] = thread->tally[i];
        own->tally[i] -= MIN(amount, own->tally[i]);
    }
    thread->traps_owed[kind] = 0;
}

bool trap_cost_refund(struct cpu *cpu, enum probe_trap kind)
{
    struct cpu_counters *own = counters_of[cpu->index];
    struct trap_cost *cost = &own->trap_costs[kind];

    if (!cpu->capture->gate_open)
        return true;
    own->thread->traps_owed[kind]++;
    if (cost->is_on_trial)
        end_trial(cost, own->tally);
    if (cost->trials < TRIALS) {
        begin_trial(cost, own->tally);
        return false;
    }
    refund(own, own->thread, kind);
    return true;
}
