/* A CPU's clock, prefetcher switches and energy. None of them changes how fast the guest runs. */
#pragma once

#include "host/vpmu/base.h"

struct cpu;

struct power {
    u64 request; /* PERF_CTL, or the number of a P-state */
    u64 levels;  /* the request of HWP or CPPC */
    u64 hwcr;
    u64 prefetch;   /* the core's first thread holds it for all */
    u64 thermal[2]; /* the sticky bits of the core and of the package */

    unsigned mhz; /* as requested */
    u64 cycles_seen;
    double nominal_cycles;

    /* Only ring 3 costs energy, so that figures repeat. Other CPUs' threads read the totals. */
    u64 instructions_seen;
    _Atomic u64 user_instructions, core_picojoules;
};

void power_reset(struct cpu *cpu);

/* After throttling. */
unsigned power_mhz(const struct cpu *cpu);

/* Call as the CPU leaves a ring. */
void energy_leave_ring(struct cpu *cpu);

/* All that it has retired in ring 3, up to now. */
u64 power_user_instructions(const struct cpu *cpu);

/* Haswell and later; Zen. */
bool power_is_modern_intel(const struct cpu *cpu, u32 index);
bool power_is_zen(const struct cpu *cpu, u32 index);
