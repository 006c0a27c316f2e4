#include "host/vpmu/cpu.h"

#include "host/vpmu/ibs/northbridge.h"
#include "host/vpmu/options.h"

#define LEAF_ADDRESS_WIDTHS 0x80000008
#define PHYSICAL_WIDTH      BITS(7, 0)
#define LEAF_TOPOLOGY       0xb
#define TOPOLOGY_SHIFT      BITS(4, 0)

struct cpu cpus[CPU_LIMIT];
unsigned cpu_count;
const struct block no_block = {.weight = TALLY_OVERWEIGHT};

void cpus_create(unsigned count)
{
    cpu_count = count;
    for (unsigned i = 0; i < count; i++) {
        struct qemu_cpu *qemu_cpu = qemu.get_cpu((int)i);

        cpus[i] = (struct cpu){.qemu_cpu = qemu_cpu, .guest = guest_find_state(qemu_cpu)};
    }
    cpus_reset();
}

void cpus_reset(void)
{
    for (unsigned i = 0; i < cpu_count; i++) {
        struct cpu *cpu = &cpus[i];

        *cpu = (struct cpu){
            .block = &no_block,
            .guest = cpu->guest,
            .qemu_cpu = cpu->qemu_cpu,
            .index = i,
            .model = cpu->model,
            .lbr.depth = lbr_greatest_depth(),
        };
        counters_reset(cpu);
        apic_reset(&cpu->apic);
        power_reset(cpu);
    }
    northbridge_reset();
}

struct cpu *cpu_of(const struct qemu_cpu *qemu_cpu)
{
    for (unsigned i = 0; i < cpu_count; i++)
        if (cpus[i].qemu_cpu == qemu_cpu)
            return &cpus[i];
    return NULL;
}

bool cpu_is_performance_core(const struct cpu *cpu)
{
    return profile_is_hybrid(&options.profile) && cpu->index % 2 == 0;
}

const struct core *cpu_core(const struct cpu *cpu)
{
    bool is_efficient = profile_is_hybrid(&options.profile) && !cpu_is_performance_core(cpu);

    return is_efficient ? &options.profile.efficient_core : &options.profile.core;
}

static u32 id_at_level(const struct cpu *cpu, enum topology_level level)
{
    u32 eax, apic_id, ebx, ecx;

    qemu.cpuid(cpu->guest, LEAF_TOPOLOGY, level, &eax, &ebx, &ecx, &apic_id);
    return apic_id >> field_of(eax, TOPOLOGY_SHIFT);
}

bool cpus_share(const struct cpu *one, const struct cpu *other, enum topology_level level)
{
    return id_at_level(one, level) == id_at_level(other, level);
}

unsigned cpu_physical_width(const struct cpu *cpu)
{
    u32 eax, unused;

    qemu.cpuid(cpu->guest, LEAF_ADDRESS_WIDTHS, 0, &eax, &unused, &unused, &unused);
    return (unsigned)field_of(eax, PHYSICAL_WIDTH);
}
