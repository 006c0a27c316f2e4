#include "host/vpmu/registers.h"

#include <inttypes.h>

#include "host/vpmu/cpu.h"
#include "host/vpmu/options.h"
#include "host/vpmu/report.h"

const struct register_range *register_range_of(u32 number)
{
    static const struct register_range *const lists[] = {
        intel_counter_registers,
        second_registers,
        amd_counter_registers,
        pt_registers,
        ibs_registers,
        lbr_registers,
        pebs_registers,
        northbridge_registers,
        apic_registers,
        platform_registers,
        clock_registers,
        energy_registers,
        instruction_clock_registers,
        NULL,
    };

    for (size_t i = 0; lists[i]; i++)
        for (const struct register_range *range = lists[i]; range->name; range++)
            if (number - range->first < range->count)
                return range;
    return NULL;
}

bool register_read(struct cpu *cpu, const struct register_range *range, u32 number, u64 *value)
{
    if (!range->exists(cpu, number - range->first))
        return false;
    *value = range->read(cpu, number - range->first);
    return true;
}

static refusal try_write(struct cpu *cpu, const struct register_range *range, u32 index, u64 value)
{
    if (!range->exists(cpu, index))
        return "this part has no such register";
    if (!range->write)
        return "the register is read-only";
    return range->write(cpu, index, value);
}

bool register_write(struct cpu *cpu, const struct register_range *range, u32 number, u64 value)
{
    refusal why = try_write(cpu, range, number - range->first, value);

    if (why)
        violation(cpu->index, "writing %#" PRIx64 " to %s (MSR %#x) at %#" PRIx64 " faults: %s",
                  value, range->name, number, cpu->guest->rip, why);
    return !why;
}
