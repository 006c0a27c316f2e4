/* Registers beside the PMU that a profiler reads: clock ratios and the SMI count. */
#include "host/vpmu/cpu.h"
#include "host/vpmu/cpuid.h"
#include "host/vpmu/options.h"
#include "host/vpmu/registers.h"

#define PLATFORM_NOMINAL_RATIO BITS(15, 8)

/* From Nehalem, which also brought version 3. */
static bool on_recent_intel(const struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return options.profile.vendor == VENDOR_INTEL && options.profile.version >= 3;
}

static bool has_clock_feedback(const struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return options.profile.version > 0;
}

static u64 read_smi_count(struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return 0;
}

static u64 read_platform_info(struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return as_field(CORE_TO_BUS_RATIO, PLATFORM_NOMINAL_RATIO);
}

/* The core always runs at the TSC's rate. */
static u64 read_clock_feedback(struct cpu *cpu, u32 index)
{
    (void)index;
    return qemu.read_tsc(cpu->guest);
}

const struct register_range platform_registers[] = {
    {"SMI_COUNT", 0x34, 1, on_recent_intel, read_smi_count, NULL},
    {"PLATFORM_INFO", 0xce, 1, on_recent_intel, read_platform_info, NULL},
    {"MPERF or APERF", 0xe7, 2, has_clock_feedback, read_clock_feedback, NULL},
    {0},
};
