/* Intel's architectural performance monitoring, versions 1 to 6. */
#include <inttypes.h>

#include "host/vpmu/cpu.h"
#include "host/vpmu/options.h"
#include "host/vpmu/registers.h"
#include "host/vpmu/report.h"

#define SELECT_ANY_THREAD BIT(21)

#define FIXED_KERNEL     BIT(0)
#define FIXED_USER       BIT(1)
#define FIXED_ANY_THREAD BIT(2)
#define FIXED_INTERRUPT  BIT(3)
#define FIXED_ADAPTIVE   BIT(32)

#define STATUS_LBR_FROZEN BIT(58)
#define STATUS_ENCLAVE    BIT(60)
#define STATUS_UNCORE     BIT(61)
#define STATUS_CHANGED    BIT(63)
#define IN_USE_INTERRUPT  BIT(63)

#define CAPABLE_OF_FULL_WIDTH BIT(13)
#define CAPABLE_OF_METRICS    BIT(15)
#define DEBUG_DEFINED         (BITS(2, 0) | BITS(15, 6))

enum {
    FIXED_CONTROL_WIDTH = 4,
    OLD_GENERAL_LIMIT = 8, /* where the ranges from before version 6 end */
    OLD_FIXED_LIMIT = 8,
    V6_STRIDE = 4, /* the count, the select if there is one, and registers that are not modelled */
};

static const struct profile *const profile = &options.profile;

static bool has_version(unsigned version)
{
    return profile->vendor == VENDOR_INTEL && profile->version >= version;
}

static bool has_any_thread(void)
{
    return has_version(3) && !has_version(5);
}

static bool has_general(const struct cpu *cpu, u32 index)
{
    return has_version(1) && counters_have(&cpu->counters, index);
}

static bool has_full_width(const struct cpu *cpu, u32 index)
{
    return profile->full_width_writes && has_general(cpu, index);
}

static bool has_fixed(const struct cpu *cpu, u32 index)
{
    return counters_have(&cpu->counters, FIRST_FIXED_BIT + index);
}

static bool has_v6_general(const struct cpu *cpu, u32 index)
{
    return has_version(6) && index % V6_STRIDE <= 1 && has_general(cpu, index / V6_STRIDE);
}

static bool has_v6_fixed(const struct cpu *cpu, u32 index)
{
    return has_version(6) && index % V6_STRIDE == 0 && has_fixed(cpu, index / V6_STRIDE);
}

static bool has_version_4(const struct cpu *cpu, u32 index)
{
    return has_fixed(cpu, index) && has_version(4);
}

static bool has_metrics(const struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu_has_metrics(cpu);
}

static bool always(const struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return true;
}

static u64 read_general(struct cpu *cpu, u32 index)
{
    return cpu->counters.general[index].value;
}

static refusal write_general_low(struct cpu *cpu, u32 index, u64 value)
{
    u64 kept = sign_extend(value, 32) & low_bits(profile->width);

    if (kept != (value & low_bits(profile->width)) && value >> 32)
        violation(cpu->index,
                  "writing %#" PRIx64 " to PMC%u stores %#" PRIx64
                  ": it takes 32 bits and extends their sign",
                  value, index, kept);
    cpu->counters.general[index].value = kept;
    return NULL;
}

static refusal write_general(struct cpu *cpu, u32 index, u64 value)
{
    return store_if_allowed(&cpu->counters.general[index].value, value, low_bits(profile->width));
}

static u64 read_select(struct cpu *cpu, u32 index)
{
    return cpu->counters.general[index].select;
}

static refusal write_select(struct cpu *cpu, u32 index, u64 value)
{
    u64 newer =
        bits_if(profile_lists_own_counters(profile), SELECT_EQUAL | SELECT_SECOND_UNIT_MASK) |
        bits_if(pebs_is_adaptive(), SELECT_ADAPTIVE);

    if (value & ~(SELECT_COMMON | bits_if(has_any_thread(), SELECT_ANY_THREAD) | newer))
        return SETS_RESERVED_BITS;
    counters_select(cpu, index, value);
    return NULL;
}

static u64 read_fixed(struct cpu *cpu, u32 index)
{
    return cpu->counters.fixed[index].value;
}

static refusal write_fixed(struct cpu *cpu, u32 index, u64 value)
{
    cpu->counters.metrics.is_stale |= index == SLOTS_INDEX;
    return store_if_allowed(&cpu->counters.fixed[index].value, value, low_bits(profile->width));
}

static u64 read_v6_general(struct cpu *cpu, u32 index)
{
    return (index % V6_STRIDE ? read_select : read_general)(cpu, index / V6_STRIDE);
}

static refusal write_v6_general(struct cpu *cpu, u32 index, u64 value)
{
    return (index % V6_STRIDE ? write_select : write_general)(cpu, index / V6_STRIDE, value);
}

static u64 read_v6_fixed(struct cpu *cpu, u32 index)
{
    return read_fixed(cpu, index / V6_STRIDE);
}

static refusal write_v6_fixed(struct cpu *cpu, u32 index, u64 value)
{
    return write_fixed(cpu, index / V6_STRIDE, value);
}

static u64 read_fixed_control(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->counters.fixed_control;
}

static u64 select_for_fixed(u64 control)
{
    return bits_if(control & FIXED_KERNEL, SELECT_KERNEL | SELECT_ENABLE) |
           bits_if(control & FIXED_USER, SELECT_USER | SELECT_ENABLE) |
           bits_if(control & FIXED_INTERRUPT, SELECT_INTERRUPT) |
           bits_if(control & FIXED_ADAPTIVE, SELECT_ADAPTIVE);
}

static refusal write_fixed_control(struct cpu *cpu, u32 index, u64 value)
{
    u64 each = FIXED_KERNEL | FIXED_USER | FIXED_INTERRUPT;
    u64 allowed = 0;

    (void)index;
    each |=
        bits_if(has_any_thread(), FIXED_ANY_THREAD) | bits_if(pebs_is_adaptive(), FIXED_ADAPTIVE);
    for (unsigned i = 0; i < FIXED_LIMIT; i++)
        allowed |= bits_if(has_fixed(cpu, i), each << i * FIXED_CONTROL_WIDTH);
    if (value & ~allowed)
        return SETS_RESERVED_BITS;
    cpu->counters.fixed_control = value;
    for (unsigned i = 0; i < FIXED_LIMIT; i++)
        counters_select(cpu, FIRST_FIXED_BIT + i,
                        select_for_fixed(value >> i * FIXED_CONTROL_WIDTH) |
                            as_field(i + 1, SELECT_UNIT_MASK));
    return NULL;
}

static u64 control_bits(const struct cpu *cpu)
{
    return cpu->counters.present | bits_if(cpu_has_metrics(cpu), GLOBAL_METRICS);
}

static u64 status_bits(const struct cpu *cpu)
{
    return control_bits(cpu) | STATUS_PEBS | STATUS_CHANGED |
           bits_if(profile->pt.outputs, STATUS_TOPA_PMI) | bits_if(has_version(3), STATUS_UNCORE) |
           bits_if(has_version(4), STATUS_LBR_FROZEN | STATUS_COUNTERS_FROZEN | STATUS_ENCLAVE);
}

static u64 read_control(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->counters.global_control;
}

static refusal write_control(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    return store_if_allowed(&cpu->counters.global_control, value, control_bits(cpu));
}

static u64 read_status(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->counters.global_status;
}

static refusal clear_status(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    if (value & ~status_bits(cpu))
        return SETS_RESERVED_BITS;
    cpu->counters.global_status &= ~value;
    return NULL;
}

static refusal set_status(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    if (value & ~(status_bits(cpu) & ~STATUS_CHANGED))
        return SETS_RESERVED_BITS;
    cpu->counters.global_status |= value;
    return NULL;
}

static u64 read_in_use(struct cpu *cpu, u32 index)
{
    const struct counters *counters = &cpu->counters;
    u64 in_use = 0, selects = 0;

    (void)index;
    for (unsigned i = 0; i < GENERAL_LIMIT; i++) {
        in_use |= bits_if(counters->general[i].select & SELECT_EVENT, BIT(i));
        selects |= counters->general[i].select;
    }
    for (unsigned i = 0; i < FIXED_LIMIT; i++) {
        in_use |= bits_if(counters->fixed[i].select & SELECT_ENABLE, BIT(FIRST_FIXED_BIT + i));
        selects |= counters->fixed[i].select;
    }
    return in_use | bits_if(selects & SELECT_INTERRUPT, IN_USE_INTERRUPT);
}

static u64 read_zero(struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return 0;
}

/* Alder Lake tells only of what both its kinds of core have. */
static bool tells_of_metrics(const struct cpu *cpu)
{
    return cpu_has_metrics(cpu) &&
           (!profile_is_hybrid(profile) || profile_lists_own_counters(profile));
}

static u64 read_capabilities(struct cpu *cpu, u32 index)
{
    (void)index;
    return CAPABLE_OF_FULL_WIDTH | lbr_capabilities() | pebs_capabilities() |
           bits_if(tells_of_metrics(cpu), CAPABLE_OF_METRICS);
}

static u64 read_debug_control(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->counters.debug_control;
}

static refusal write_debug_control(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    return store_if_allowed(&cpu->counters.debug_control, value, DEBUG_DEFINED);
}

/* The global registers came with the fixed counters, in version 2. */
const struct register_range intel_counter_registers[] = {
    {"PMC", 0xc1, OLD_GENERAL_LIMIT, has_general, read_general, write_general_low},
    {"PERFEVTSEL", 0x186, OLD_GENERAL_LIMIT, has_general, read_select, write_select},
    {"DEBUGCTL", 0x1d9, 1, always, read_debug_control, write_debug_control},
    {"FIXED_CTR", 0x309, OLD_FIXED_LIMIT, has_fixed, read_fixed, write_fixed},
    {"PERF_METRICS", 0x329, 1, has_metrics, metrics_read, metrics_write},
    {"PERF_CAPABILITIES", 0x345, 1, has_full_width, read_capabilities, NULL},
    {"FIXED_CTR_CTRL", 0x38d, 1, has_fixed, read_fixed_control, write_fixed_control},
    {"PERF_GLOBAL_STATUS", 0x38e, 1, has_fixed, read_status, NULL},
    {"PERF_GLOBAL_CTRL", 0x38f, 1, has_fixed, read_control, write_control},
    {"PERF_GLOBAL_OVF_CTRL", 0x390, 1, has_fixed, read_zero, clear_status},
    {"PERF_GLOBAL_STATUS_SET", 0x391, 1, has_version_4, read_zero, set_status},
    {"PERF_GLOBAL_INUSE", 0x392, 1, has_version_4, read_in_use, NULL},
    {"A_PMC", 0x4c1, OLD_GENERAL_LIMIT, has_full_width, read_general, write_general},
    {"PMC_GP_CTR or PMC_GP_CFG_A", 0x1900, V6_STRIDE *GENERAL_LIMIT, has_v6_general,
     read_v6_general, write_v6_general},
    {"PMC_FX_CTR", 0x1980, V6_STRIDE *FIXED_LIMIT, has_v6_fixed, read_v6_fixed, write_v6_fixed},
    {0},
};
