/* The registers that say which offcore responses, or which trouble of the front end, to count. */
#include "host/vpmu/cpu.h"
#include "host/vpmu/registers.h"

static bool has_offcore(const struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu_core(cpu)->design & (BIG_CORES | CORE_ATOM);
}

static bool has_front_end(const struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu_core(cpu)->design & (CORE_SKYLAKE | COVES);
}

/* A counter that is already on follows the new value. */
static refusal store(struct cpu *cpu, unsigned which, u64 value, u64 allowed)
{
    refusal why = store_if_allowed(&cpu->counters.second[which], value, allowed);

    for (unsigned i = 0; !why && value && i < GENERAL_LIMIT; i++) {
        u64 select = cpu->counters.general[i].select;

        if (second_register_of(cpu_core(cpu)->design, select) == which)
            counters_select(cpu, i, select);
    }
    return why;
}

static u64 read_offcore(struct cpu *cpu, u32 index)
{
    return cpu->counters.second[OFFCORE_RSP_0 + index];
}

static refusal write_offcore(struct cpu *cpu, u32 index, u64 value)
{
    enum core_design design = cpu_core(cpu)->design;
    u64 allowed = BITS(37, 0) | bits_if(design == CORE_LION_COVE, BITS(43, 38));

    return store(cpu, OFFCORE_RSP_0 + index, value,
                 allowed & ~bits_if(design & OLDER_CORES, BITS(14, 12)));
}

static u64 read_front_end(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->counters.second[PEBS_FRONTEND];
}

static refusal write_front_end(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    return store(cpu, PEBS_FRONTEND, value,
                 BITS(2, 0) | BIT(4) | BITS(22, 8) |
                     bits_if(cpu_core(cpu)->design & COVES, BIT(3)));
}

const struct register_range second_registers[] = {
    {"OFFCORE_RSP", 0x1a6, 2, has_offcore, read_offcore, write_offcore},
    {"PEBS_FRONTEND", 0x3f7, 1, has_front_end, read_front_end, write_front_end},
    {0},
};
