/* Registers that tell how the calling CPU has been running. Not for the NMI handler. */
#pragma once

#include "lib/cpuid.h"

/* Each only grows. The cycles stand still while the CPU halts, and are 0 where they are unknown. */
struct cpu_activity {
    bool has_smis;
    u32 smis;
    u64 actual_cycles, nominal_cycles; /* the second at the rate of the TSC */
};

struct cpu_activity cpu_health_activity(const struct cpuid_table *cpuid);

enum throttling {
    THROTTLED_BY_HEAT = 1,
    THROTTLED_BY_BOARD = 2, /* its PROCHOT signal */
    THROTTLED_BY_POWER = 4, /* or by current */
};

/* What has held this core or its package back since the last call. Only Intel's parts tell. */
unsigned cpu_health_take_throttling(const struct cpuid_table *cpuid);

/* The low bits of an APIC id that tell a package's CPUs apart. */
u32 cpu_health_package_shift(const struct cpuid_table *cpuid);

/* The revision, or 0. */
u32 cpu_health_microcode(const struct cpuid_table *cpuid);
