/* AMD's core counters: the four legacy ones, PerfCtrExt's six, and PerfMonV2's global registers. */
#include <inttypes.h>

#include "host/vpmu/cpu.h"
#include "host/vpmu/options.h"
#include "host/vpmu/registers.h"
#include "host/vpmu/report.h"

#define STATUS_LBR_FROZEN BIT(58)

enum {
    LEGACY_COUNT = 4,
    EXTENDED_COUNT = 6,
};

enum global_register {
    GLOBAL_STATUS,
    GLOBAL_CONTROL,
    GLOBAL_STATUS_CLEAR,
    GLOBAL_STATUS_SET,
    GLOBAL_END,
};

static bool has_legacy(const struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return options.profile.vendor == VENDOR_AMD;
}

static bool has_extended(const struct cpu *cpu, u32 index)
{
    return has_legacy(cpu, index) && options.profile.version >= 1;
}

static bool has_global(const struct cpu *cpu, u32 index)
{
    return has_legacy(cpu, index) && options.profile.version >= 2;
}

static u64 read_control(struct cpu *cpu, u32 index)
{
    return cpu->counters.general[index].select;
}

static refusal write_control(struct cpu *cpu, u32 index, u64 value)
{
    if (value & ~(SELECT_COMMON | SELECT_HIGH_EVENT | SELECT_GUEST_ONLY | SELECT_HOST_ONLY))
        return SETS_RESERVED_BITS;
    counters_select(cpu, index, value);
    return NULL;
}

static u64 read_count(struct cpu *cpu, u32 index)
{
    return cpu->counters.general[index].value;
}

static refusal write_count(struct cpu *cpu, u32 index, u64 value)
{
    if (value >> options.profile.width)
        violation(cpu->index, "writing %#" PRIx64 " to PERF_CTR%u loses the bits above %u", value,
                  index, options.profile.width - 1);
    cpu->counters.general[index].value = value & low_bits(options.profile.width);
    return NULL;
}

/* Here controls and counts alternate. The first four pairs are the legacy registers again. */
static u64 read_extended(struct cpu *cpu, u32 index)
{
    return (index % 2 ? read_count : read_control)(cpu, index / 2);
}

static refusal write_extended(struct cpu *cpu, u32 index, u64 value)
{
    return (index % 2 ? write_count : write_control)(cpu, index / 2, value);
}

static u64 read_global(struct cpu *cpu, u32 index)
{
    if (index == GLOBAL_CONTROL)
        return cpu->counters.global_control;
    return index == GLOBAL_STATUS ? cpu->counters.global_status : 0;
}

static refusal write_global(struct cpu *cpu, u32 index, u64 value)
{
    if (index == GLOBAL_STATUS)
        return "the register is read-only";
    /* Linux clears the status with all ones, so that register must take any bit. */
    if (index != GLOBAL_STATUS_CLEAR &&
        value & ~(cpu->counters.present | bits_if(index != GLOBAL_CONTROL, STATUS_LBR_FROZEN)))
        return SETS_RESERVED_BITS;
    if (index == GLOBAL_CONTROL)
        cpu->counters.global_control = value;
    else if (index == GLOBAL_STATUS_CLEAR)
        cpu->counters.global_status &= ~value;
    else
        cpu->counters.global_status |= value;
    return NULL;
}

const struct register_range amd_counter_registers[] = {
    {"a PerfCntrGlobal register", 0xc0000300, GLOBAL_END, has_global, read_global, write_global},
    {"PERF_CTL", 0xc0010000, LEGACY_COUNT, has_legacy, read_control, write_control},
    {"PERF_CTR", 0xc0010004, LEGACY_COUNT, has_legacy, read_count, write_count},
    {"PERF_CTL or PERF_CTR", 0xc0010200, 2 * EXTENDED_COUNT, has_extended, read_extended,
     write_extended},
    {0},
};
