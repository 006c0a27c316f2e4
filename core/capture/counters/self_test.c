#include "core/capture/counters/self_test.h"

#include "arch/instructions.h"
#include "core/capture/pmi.h"
#include "core/link/notes.h"
#include "lib/pmu/events.h"

#define TRIAL_PERIOD ((u64)1000)

/* In turns of a loop, not in time: a virtual CPU may be kept waiting for any length of that. */
#define PATIENCE 1000000

/* No source claims it, so it shows as an unclaimed NMI. */
static bool overflow_arrives(const struct cpu *cpu, const struct pmc_bank *bank,
                             const struct pmc *counter)
{
    u64 before = observe(cpu->unclaimed_nmis);

    pmc_write(counter, -TRIAL_PERIOD);
    pmi_unmask();
    pmc_start(bank);
    for (int turn = 0; turn < PATIENCE && observe(cpu->unclaimed_nmis) == before; turn++)
        continue;
    pmc_stop(bank);
    pmc_acknowledge(bank, counter->global_bit);
    return observe(cpu->unclaimed_nmis) != before;
}

static enum counter_health try_counter(struct cpu *cpu, struct pmc_bank *bank)
{
    const struct pmc *counter = pmc_add(bank, (unsigned)__builtin_ctz(bank->caps.general),
                                        CODE_INSTRUCTIONS | CONTROL_KERNEL | CONTROL_INTERRUPT);

    /* Twice, since an interrupt that cannot be armed again gives exactly one. */
    for (int trial = 0; trial < 2; trial++) {
        if (!overflow_arrives(cpu, bank, counter))
            return pmc_read(counter) & counter->sign ? COUNTERS_ABSENT : COUNTERS_ONLY_COUNT;
        cpu->unclaimed_nmis--;
    }
    return COUNTERS_INTERRUPT;
}

enum counter_health counters_self_test(struct cpu *cpu, struct pmc_bank *bank)
{
    if (!pmc_open(bank, &cpu->cpuid))
        return COUNTERS_ABSENT;
    if (pmc_clear(bank))
        run_warn("a counter of CPU %u was already running, and has been taken over; if the "
                 "firmware uses it, counts may be wrong",
                 cpu->index);

    enum counter_health health = try_counter(cpu, bank);

    pmi_mask();
    pmc_clear(bank);
    return health;
}
