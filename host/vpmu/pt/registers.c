#include "host/vpmu/registers.h"

#include "host/vpmu/cpu.h"
#include "host/vpmu/options.h"

#define STATUS_FILTER     BIT(0)
#define STATUS_CONTEXT    BIT(1)
#define STATUS_TRIGGER    BIT(2)
#define STATUS_BYTE_COUNT BITS(48, 32)

#define SELECTOR_ONES  BITS(6, 0)
#define POINTER_OFFSET BITS(63, 32)

#define WHILE_TRACING "TraceEn is set"

enum {
    LINEAR_WIDTH = 48
};

static const struct pt_features *const features = &options.profile.pt;

static bool has_pt(const struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return features->outputs;
}

static bool has_bound(const struct cpu *cpu, u32 index)
{
    (void)cpu;
    return index / 2 < features->range_count;
}

static bool is_tracing(const struct cpu *cpu)
{
    return cpu->pt.control & CTL_TRACE;
}

static u64 control_bits(void)
{
    u64 bits = CTL_TRACE | CTL_KERNEL | CTL_USER | CTL_TOPA | CTL_TSC | CTL_NO_COMPRESSION |
               CTL_BRANCHES | bits_if(features->controls & PT_HAS_CR3_FILTER, CTL_CR3_FILTER) |
               bits_if(features->controls & PT_HAS_MTC, CTL_MTC | CTL_MTC_PERIOD) |
               bits_if(features->controls & PT_HAS_CYC_AND_PSB,
                       CTL_CYC | CTL_CYC_THRESHOLD | CTL_PSB_PERIOD);

    for (unsigned i = 0; i < features->range_count; i++)
        bits |= CTL_RANGE(i);
    return bits;
}

static bool is_offered(u64 control, u64 field, u16 offered)
{
    return !offered || offered & BIT(field_of(control, field));
}

static refusal check_control(u64 value)
{
    if (value & ~control_bits())
        return SETS_RESERVED_BITS;
    if (!is_offered(value, CTL_MTC_PERIOD, features->mtc_periods))
        return "CPUID does not offer that MTC period";
    if (!is_offered(value, CTL_CYC_THRESHOLD, features->cyc_thresholds))
        return "CPUID does not offer that cycle threshold";
    if (!is_offered(value, CTL_PSB_PERIOD, features->psb_periods))
        return "CPUID does not offer that PSB period";
    for (unsigned i = 0; i < features->range_count; i++)
        if (field_of(value, CTL_RANGE(i)) > RANGE_STOPS)
            return "an address range has a reserved configuration";
    if (!(value & CTL_TRACE))
        return NULL;
    if (!(value & CTL_TOPA) && !(features->outputs & PT_HAS_SINGLE_RANGE))
        return "this part has no single-range output";
    if (!(value & CTL_BRANCHES) && options.profile.pt_needs_branches)
        return "this part cannot trace without BranchEn (erratum BDM106)";
    return NULL;
}

static u64 read_control(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->pt.control;
}

static refusal write_control(struct cpu *cpu, u32 index, u64 value)
{
    refusal why = check_control(value);

    (void)index;
    if (why || value == cpu->pt.control)
        return why;
    if (is_tracing(cpu) && value & CTL_TRACE)
        return WHILE_TRACING;
    if (is_tracing(cpu))
        pt_stop(cpu);
    cpu->pt.control = value;
    if (is_tracing(cpu))
        pt_start(cpu);
    return NULL;
}

static u64 byte_count_bits(void)
{
    return bits_if(features->controls & PT_HAS_CYC_AND_PSB, STATUS_BYTE_COUNT);
}

static u64 read_status(struct cpu *cpu, u32 index)
{
    const struct pt *pt = &cpu->pt;
    u64 live = STATUS_TRIGGER | bits_if(pt->in_context, STATUS_CONTEXT) |
               bits_if(pt->in_filter && features->range_count, STATUS_FILTER);

    (void)index;
    return pt->status | bits_if(pt->is_triggered, live) |
           (as_field(pt->packets.since_psb, STATUS_BYTE_COUNT) & byte_count_bits());
}

static refusal write_status(struct cpu *cpu, u32 index, u64 value)
{
    u64 sticky = PT_STATUS_ERROR | PT_STATUS_STOPPED;

    (void)index;
    if (is_tracing(cpu))
        return WHILE_TRACING;
    if (value & ~(STATUS_FILTER | STATUS_CONTEXT | STATUS_TRIGGER | sticky | byte_count_bits()))
        return SETS_RESERVED_BITS;
    cpu->pt.status = value & sticky;
    cpu->pt.packets.since_psb = field_of(value, STATUS_BYTE_COUNT);
    return NULL;
}

static u64 read_base(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->pt.output.base;
}

static refusal write_base(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    if (is_tracing(cpu))
        return WHILE_TRACING;
    return store_if_allowed(&cpu->pt.output.base, value, BITS(cpu_physical_width(cpu) - 1, 7));
}

static u64 read_pointers(struct cpu *cpu, u32 index)
{
    (void)index;
    return as_field(cpu->pt.output.offset, POINTER_OFFSET) | cpu->pt.output.selector |
           SELECTOR_ONES;
}

static refusal write_pointers(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    if (is_tracing(cpu))
        return WHILE_TRACING;
    cpu->pt.output.selector = (u32)(value | SELECTOR_ONES);
    cpu->pt.output.offset = (u32)field_of(value, POINTER_OFFSET);
    return NULL;
}

static u64 read_cr3_match(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->pt.cr3_match;
}

static refusal write_cr3_match(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    return is_tracing(cpu) ? WHILE_TRACING
                           : store_if_allowed(&cpu->pt.cr3_match, value, CR3_COMPARED);
}

static u64 read_bound(struct cpu *cpu, u32 index)
{
    return cpu->pt.range_bounds[index];
}

static refusal write_bound(struct cpu *cpu, u32 index, u64 value)
{
    if (is_tracing(cpu))
        return WHILE_TRACING;
    if (value != sign_extend(value, LINEAR_WIDTH))
        return "the address is not canonical";
    cpu->pt.range_bounds[index] = value;
    return NULL;
}

const struct register_range pt_registers[] = {
    {"RTIT_OUTPUT_BASE", 0x560, 1, has_pt, read_base, write_base},
    {"RTIT_OUTPUT_MASK_PTRS", 0x561, 1, has_pt, read_pointers, write_pointers},
    {"RTIT_CTL", 0x570, 1, has_pt, read_control, write_control},
    {"RTIT_STATUS", 0x571, 1, has_pt, read_status, write_status},
    {"RTIT_CR3_MATCH", 0x572, 1, has_pt, read_cr3_match, write_cr3_match},
    {"RTIT_ADDR", 0x580, 2 * PT_RANGE_LIMIT, has_bound, read_bound, write_bound},
    {0},
};
