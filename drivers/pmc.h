/*
 * The calling CPU's performance counters, on either vendor. Opening and clearing are not for the
 * NMI handler; the rest is.
 */
#pragma once

#include "arch/msr.h"
#include "drivers/pmc_errata.h"
#include "lib/pmu/caps.h"

#define MAX_BANK_COUNTERS 20

struct pmc {
    u32 rdpmc_index, value_msr;
    u64 sign; /* its top bit: loaded with minus a period, it has overflowed once that clears */
    u64 write_mask; /* narrower than the counter where writes sign-extend from 32 bits */
    u64 global_bit;
    u32 control_msr; /* 0 for a fixed counter */
    u64 control;
};

struct pmc_bank {
    u32 enable_msr, acknowledge_msr; /* both 0 where there is no global control */
    bool has_wide_writes;
    u64 global_bits; /* of the counters in use */
    size_t count;
    struct pmc counters[MAX_BANK_COUNTERS];
    const struct pmc_vendor *vendor;
    struct pmu_caps caps;
    struct pmc_errata errata;
};

/* What pmc.c asks of pmc_intel.c and pmc_amd.c. */
struct pmc_vendor {
    void (*open)(struct pmc_bank *bank);

    /* Fills in the registers and the write mask of the counter with this number. */
    void (*locate)(const struct pmc_bank *bank, unsigned number, struct pmc *counter);

    /* Both NULL where there are no fixed counters. The second returns those that were on. */
    void (*program_fixed)(unsigned index, u64 control);
    u32 (*clear_fixed)(void);

    /* Both NULL where no erratum needs them: before a counter is added, and once all are off. */
    void (*claim)(const struct pmc_bank *bank, unsigned number);
    void (*release)(const struct pmc_bank *bank);
};

/* False if the CPU has no counters, or they do not count. It cannot fault, and stops none. */
bool pmc_open(struct pmc_bank *bank, const struct cpuid_table *cpuid);

/* Switches every counter off where it stands, and empties the bank. Returns those that were on. */
u64 pmc_clear(struct pmc_bank *bank);

/*
 * Sets up a counter of a stopped bank that has room. `control` is a code with CONTROL_USER,
 * CONTROL_KERNEL and CONTROL_INTERRUPT as wanted.
 */
const struct pmc *pmc_add(struct pmc_bank *bank, unsigned number, u64 control);

void pmc_start(const struct pmc_bank *bank);
void pmc_stop(const struct pmc_bank *bank);

/* Work for a counter on trial: each turn retires at least one branch. */
static inline void spin_turns(u64 turns)
{
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
}

static inline u64 pmc_read(const struct pmc *counter)
{
    u32 low, high;

    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(counter->rdpmc_index));
    return (u64)high << 32 | low;
}

/* What all of its bits come to. */
static inline u64 pmc_mask(const struct pmc *counter)
{
    return 2 * counter->sign - 1;
}

/* The greatest magnitude, of either sign, that pmc_write() takes. */
static inline u64 pmc_reach(const struct pmc *counter)
{
    return counter->write_mask >> 1;
}

static inline void pmc_write(const struct pmc *counter, u64 value)
{
    msr_write(counter->value_msr, value & counter->write_mask);
}

static inline void pmc_acknowledge(const struct pmc_bank *bank, u64 global_bits)
{
    if (bank->acknowledge_msr)
        msr_write(bank->acknowledge_msr, global_bits);
}
