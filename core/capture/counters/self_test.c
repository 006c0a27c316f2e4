#include "core/capture/counters/self_test.h"

#include "arch/instructions.h"
#include "core/capture/pmi.h"
#include "core/link/notes.h"
#include "core/link/outbox.h"
#include "drivers/pebs.h"
#include "lib/pmu/events.h"

#define TRIAL_PERIOD ((u64)1000)
#define TRIAL_TURNS  ((u64)4096)

/* A turn may take half a cycle, of a clock several times as fast as that of the reference cycles.
 */
#define LEAST_TRIAL_COUNT (TRIAL_TURNS / 16)

/* Instructions, cycles and reference cycles: those that are sure to move. */
#define TRIED_FIXED_COUNTERS 0x7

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

/*
 * KVM backs each of a guest's counters with one of the host's. Where the host uses some itself, as
 * for its NMI watchdog, the last ones stand still without a sign. The general ones count branches
 * here, since the host could put instructions on a fixed counter and so hide its lack.
 */
static u64 find_stalled(struct pmc_bank *bank)
{
    u64 branches = pmu_generic_code(&bank->caps, GENERIC_BRANCHES), stalled = 0;
    u64 tried =
        (u64)(bank->caps.fixed & TRIED_FIXED_COUNTERS) << FIRST_FIXED_COUNTER | bank->caps.general;

    for (; tried && bank->count < MAX_BANK_COUNTERS; tried &= tried - 1)
        pmc_add(bank, (unsigned)__builtin_ctzll(tried),
                (branches ? branches : CODE_INSTRUCTIONS) | CONTROL_KERNEL);
    pmc_start(bank);
    spin_turns(TRIAL_TURNS);
    pmc_stop(bank);
    for (size_t i = 0; i < bank->count; i++) {
        if (pmc_read(&bank->counters[i]) < LEAST_TRIAL_COUNT)
            stalled |= bank->counters[i].global_bit;
    }
    pmc_clear(bank);
    return stalled;
}

struct counter_health_message counters_self_test(struct cpu *cpu, struct pmc_bank *bank)
{
    struct counter_health_message found = {
        .cpu = cpu->index, .health = COUNTERS_ABSENT, .tells_of_pebs = true, .knows_regions = true};

    if (!pmc_open(bank, &cpu->cpuid))
        return found;
    if (pmc_clear(bank))
        run_warn("a counter of CPU %u was already running, and has been taken over; if the "
                 "firmware uses it, counts may be wrong",
                 cpu->index);
    found.health = try_counter(cpu, bank);
    pmi_mask();
    pmc_clear(bank);
    if (found.health != COUNTERS_ABSENT)
        found.stalled = find_stalled(bank);
    pmu_leave_out(&bank->caps, found.stalled);
    pebs_read_capabilities(&bank->caps, &found.capabilities, &found.misc_enable);
    return found;
}

void counters_describe_presence(void)
{
    struct pmc_bank bank;
    struct counter_presence_message presence = {pmc_open(&bank, &this_cpu()->cpuid)};

    outbox_describe(&counter_presence_layout, &presence);
}
