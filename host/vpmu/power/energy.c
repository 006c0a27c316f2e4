/* RAPL. An instruction in ring 3 has a fixed price, and the core's share grows with its clock. */
#include "host/vpmu/power/power.h"

#include "host/vpmu/cpu.h"
#include "host/vpmu/options.h"
#include "host/vpmu/registers.h"

#define UNITS_OF_POWER_AND_TIME 0xa0003
#define UNIT_OF_ENERGY          BITS(12, 8)
#define PICOJOULES_A_JOULE      UINT64_C(1000000000000)

enum {
    CORE_PICOJOULES_PER_MHZ = 16,
    UNCORE_PICOJOULES = 20000,
    RAM_PICOJOULES = 10000,
    INTEL_UNIT = 14,
    AMD_UNIT = 16,
    FIRST_READING = 1 << 28,
    COUNTS_BEFORE_WRAP = 16,
};

void energy_leave_ring(struct cpu *cpu)
{
    struct power *power = &cpu->power;
    u64 instructions = cpu->events[EVENT_INSTRUCTIONS] - power->instructions_seen;

    power->instructions_seen += instructions;
    if (cpu->in_user_mode) {
        power->user_instructions += instructions;
        power->core_picojoules += instructions * CORE_PICOJOULES_PER_MHZ * power_mhz(cpu);
    }
}

u64 power_user_instructions(const struct cpu *cpu)
{
    u64 in_this_ring = cpu->events[EVENT_INSTRUCTIONS] - cpu->power.instructions_seen;

    return cpu->power.user_instructions + bits_if(cpu->in_user_mode, in_this_ring);
}

static unsigned unit(void)
{
    if (options.energy_unit)
        return options.energy_unit;
    return options.profile.vendor == VENDOR_INTEL ? INTEL_UNIT : AMD_UNIT;
}

/* Of the CPUs that share `level` with this one. */
static u64 meter(const struct cpu *cpu, enum topology_level level, bool with_cores,
                 u64 picojoules_an_instruction)
{
    unsigned __int128 picojoules = 0;

    for (const struct cpu *other = cpus; other < cpus + cpu_count; other++) {
        if (cpus_share(cpu, other, level))
            picojoules += bits_if(with_cores, other->power.core_picojoules) +
                          other->power.user_instructions * picojoules_an_instruction;
    }
    return (u32)((options.energy_wraps ? BIT(32) - COUNTS_BEFORE_WRAP : FIRST_READING) +
                 (picojoules << unit()) / PICOJOULES_A_JOULE);
}

static u64 read_units(struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return UNITS_OF_POWER_AND_TIME | as_field(unit(), UNIT_OF_ENERGY);
}

static u64 read_package(struct cpu *cpu, u32 index)
{
    (void)index;
    return meter(cpu, LEVEL_PACKAGE, true, UNCORE_PICOJOULES);
}

static u64 read_own_core(struct cpu *cpu, u32 index)
{
    (void)index;
    return meter(cpu, LEVEL_CORE, true, 0);
}

static u64 read_nothing(struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return 0;
}

/* A meter that a part lacks reads 0: the server's for its cores, and recent clients' for DRAM. */
static u64 read_cores(struct cpu *cpu, u32 index)
{
    bool is_server = options.profile.core.design & COVES && !profile_is_hybrid(&options.profile);

    (void)index;
    return is_server ? 0 : meter(cpu, LEVEL_PACKAGE, true, 0);
}

static u64 read_ram(struct cpu *cpu, u32 index)
{
    (void)index;
    return profile_is_hybrid(&options.profile) ? 0
                                               : meter(cpu, LEVEL_PACKAGE, false, RAM_PICOJOULES);
}

/* Silicon takes writes to the power limit. No guest of ours may. */
const struct register_range energy_registers[] = {
    {"RAPL_POWER_UNIT", 0x606, 1, power_is_modern_intel, read_units, NULL},
    {"PKG_POWER_LIMIT", 0x610, 1, power_is_modern_intel, read_nothing, NULL},
    {"PKG_ENERGY_STATUS", 0x611, 1, power_is_modern_intel, read_package, NULL},
    {"DRAM_ENERGY_STATUS", 0x619, 1, power_is_modern_intel, read_ram, NULL},
    {"PP0_ENERGY_STATUS", 0x639, 1, power_is_modern_intel, read_cores, NULL},
    {"RAPL_PWR_UNIT", 0xc0010299, 1, power_is_zen, read_units, NULL},
    {"CORE_ENERGY_STAT", 0xc001029a, 1, power_is_zen, read_own_core, NULL},
    {"PKG_ENERGY_STAT", 0xc001029b, 1, power_is_zen, read_package, NULL},
    {0},
};
