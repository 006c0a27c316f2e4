/* QEMU's CPUID, amended with the profile's identity and its PMU. */
#pragma once

#include "host/vpmu/base.h"

struct cpu;

enum {
    TSC_TO_CRYSTAL_RATIO = 100,
    CORE_TO_BUS_RATIO = 25,
};

struct cpuid_answer {
    u32 eax, ebx, ecx, edx;
};

struct cpuid_answer cpuid_answer(const struct cpu *cpu, u32 leaf, u32 subleaf);
