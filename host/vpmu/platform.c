/* Registers beside the PMU: the SMI count, and switches for prefetchers that the model lacks. */
#include "host/vpmu/cpu.h"
#include "host/vpmu/options.h"
#include "host/vpmu/registers.h"

#define BIG_CORE_PREFETCHERS BITS(3, 0)
#define ATOM_PREFETCHERS     (BIT(0) | BITS(5, 2))
#define ZEN_PREFETCHERS      (BITS(3, 0) | BIT(5))

static bool has_amd_switches(const struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return options.profile.has_prefetch_control;
}

static u64 read_smi_count(struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return 0;
}

static u64 *switches_of_core(const struct cpu *cpu)
{
    struct cpu *first = cpus;

    while (!cpus_share(cpu, first, LEVEL_CORE))
        first++;
    return &first->power.prefetch;
}

static u64 read_switches(struct cpu *cpu, u32 index)
{
    (void)index;
    return *switches_of_core(cpu);
}

static refusal write_intel_switches(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    return store_if_allowed(switches_of_core(cpu), value,
                            cpu_core(cpu)->design == CORE_ATOM ? ATOM_PREFETCHERS
                                                               : BIG_CORE_PREFETCHERS);
}

static refusal write_amd_switches(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    return store_if_allowed(switches_of_core(cpu), value, ZEN_PREFETCHERS);
}

const struct register_range platform_registers[] = {
    {"SMI_COUNT", 0x34, 1, power_is_modern_intel, read_smi_count, NULL},
    {"MISC_FEATURE_CONTROL", 0x1a4, 1, power_is_modern_intel, read_switches, write_intel_switches},
    {"PrefetchControl", 0xc0000108, 1, has_amd_switches, read_switches, write_amd_switches},
    {0},
};
