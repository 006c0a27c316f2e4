#include "lib/pt.h"

#include "lib/format.h"
#include "lib/string.h"

#define USUAL_MTC_PERIOD 3 /* perf's */
#define USUAL_PSB_PERIOD 1 /* 4 KiB: little is undecodable after a gap, for 1% more bytes */

const struct pt_term pt_terms[] = {
    {"branch", RTIT_CTL_BRANCH_EN},    {"tsc", RTIT_CTL_TSC_EN},
    {"mtc", RTIT_CTL_MTC_EN},          {"mtc_period", RTIT_CTL_MTC_FREQ},
    {"cyc", RTIT_CTL_CYC_EN},          {"cyc_thresh", RTIT_CTL_CYC_THRESH},
    {"psb_period", RTIT_CTL_PSB_FREQ}, {"noretcomp", RTIT_CTL_DIS_RETC},
    {"user", RTIT_CTL_USER},           {"kernel", RTIT_CTL_OS},
    {"cr3", RTIT_CTL_CR3_FILTER},      {0},
};

static bool is_broadwell(const struct cpu_identity *cpu)
{
    return cpu->family == 6 &&
           (cpu->model == 0x3d || cpu->model == 0x47 || cpu->model == 0x4f || cpu->model == 0x56);
}

struct pt_caps pt_caps_of(const struct cpuid_table *cpuid)
{
    struct cpu_identity cpu = cpuid_identity(cpuid);
    struct cpuid_leaf features = cpuid_get(cpuid, 0x14, 0);
    struct cpuid_leaf values = features.eax ? cpuid_get(cpuid, 0x14, 1) : (struct cpuid_leaf){0};

    if (cpu.vendor != VENDOR_INTEL || !(cpuid_get(cpuid, 7, 0).ebx & BIT(25)))
        return (struct pt_caps){0};
    return (struct pt_caps){
        .present = true,
        .topa = features.ecx & BIT(0),
        .topa_multi_entry = features.ecx & BIT(1),
        .cr3_filter = features.ebx & BIT(0),
        .cyc_and_psb = features.ebx & BIT(1),
        .mtc = features.ebx & BIT(3),
        .range_count =
            features.ebx & BIT(2) ? (u8)MIN(bit_field(values.eax, 2, 0), PT_MAX_RANGES) : 0,
        .mtc_periods = (u16)bit_field(values.eax, 31, 16),
        .cyc_thresholds = (u16)bit_field(values.ebx, 15, 0),
        .psb_periods = (u16)bit_field(values.ebx, 31, 16),
        .bdm106 = is_broadwell(&cpu),
    };
}

/* The largest allowed value up to `wanted`, else the smallest of all. */
static u64 nearest_allowed(u16 allowed, unsigned wanted)
{
    u64 up_to_wanted = allowed & (BIT(wanted + 1) - 1);

    if (up_to_wanted)
        return (u64)(63 - __builtin_clzll(up_to_wanted));
    return allowed ? (u64)__builtin_ctz(allowed) : 0;
}

static u64 unless_stated(u64 control, u64 stated, u64 field, u64 value)
{
    return stated & field ? control : rtit_with(control, field, value);
}

u64 pt_with_defaults(const struct pt_caps *caps, u64 control, u64 stated)
{
    control = (control & stated) | RTIT_CTL_TOPA;
    control = unless_stated(control, stated, RTIT_CTL_BRANCH_EN, true);
    control = unless_stated(control, stated, RTIT_CTL_TSC_EN, true);
    control = unless_stated(control, stated, RTIT_CTL_USER, !(control & RTIT_CTL_OS));
    control = unless_stated(control, stated, RTIT_CTL_CYC_EN, !!(stated & RTIT_CTL_CYC_THRESH));
    control = unless_stated(control, stated, RTIT_CTL_MTC_EN,
                            stated & RTIT_CTL_MTC_FREQ || (caps->mtc && control & RTIT_CTL_TSC_EN));
    if (control & RTIT_CTL_MTC_EN)
        control = unless_stated(control, stated, RTIT_CTL_MTC_FREQ,
                                nearest_allowed(caps->mtc_periods, USUAL_MTC_PERIOD));
    if (control & RTIT_CTL_CYC_EN)
        control = unless_stated(control, stated, RTIT_CTL_CYC_THRESH,
                                nearest_allowed(caps->cyc_thresholds, 0));
    if (caps->cyc_and_psb)
        control = unless_stated(control, stated, RTIT_CTL_PSB_FREQ,
                                nearest_allowed(caps->psb_periods, USUAL_PSB_PERIOD));
    return control;
}

PRINTF_LIKE(2, 3) static bool refuse(struct pt_refusal *refusal, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    format_list(refusal->text, sizeof(refusal->text), format, values);
    va_end(values);
    return false;
}

static const char *name_of(u64 field)
{
    const struct pt_term *term = pt_terms;

    while (term->field != field)
        term++;
    return term->name;
}

static bool accepts_term(u64 control, u64 field, bool is_supported, struct pt_refusal *refusal)
{
    return is_supported || !(control & field) ||
           refuse(refusal, "this processor's PT has no `%s`; leave that term out", name_of(field));
}

/* A field whose feature is off must hold 0. */
static bool accepts_value(u64 control, u64 field, bool is_used, u16 allowed,
                          struct pt_refusal *refusal)
{
    u64 value = rtit_get(control, field);

    if (is_used ? allowed & BIT(value) : !value)
        return true;
    if (!is_used)
        return refuse(refusal, "`%s` has no effect with its packets off; leave that term out",
                      name_of(field));
    refuse(refusal, "this processor's PT has no `%s=%lu`; choose from", name_of(field), value);
    for (unsigned choice = 0; allowed >> choice; choice++) {
        size_t length = strlen(refusal->text);

        if (allowed & BIT(choice))
            format_text(refusal->text + length, sizeof(refusal->text) - length, " %u", choice);
    }
    return false;
}

static bool accepts_ranges(const struct pt_caps *caps, u64 control, struct pt_refusal *refusal)
{
    for (unsigned i = 0; i < PT_MAX_RANGES; i++) {
        u64 use = rtit_get(control, RTIT_CTL_ADDR_CFG(i));

        if (use > PT_RANGE_STOP)
            return refuse(refusal, "an address range can only filter or stop");
        if (use && i >= caps->range_count)
            return refuse(refusal, "this processor's PT has %u address ranges; give %s --filter",
                          caps->range_count, caps->range_count ? "it fewer of" : "it no");
    }
    return true;
}

static bool has_only_known_fields(u64 control)
{
    for (const struct pt_term *term = pt_terms; term->name; term++)
        control &= ~term->field;
    return !(control & ~(RTIT_CTL_TOPA | RTIT_CTL_ADDR_CFGS));
}

bool pt_accepts(const struct pt_caps *caps, u64 control, struct pt_refusal *refusal)
{
    if (!caps->present)
        return refuse(refusal, "this processor has no Intel PT; try --machine intel");
    if (!caps->topa)
        return refuse(refusal, "this processor's PT has no ToPA output; try --machine intel");
    if (!has_only_known_fields(control))
        return refuse(refusal, "the job has PT terms that this kernel does not know; use the "
                               "same baretrace for the image and the job");
    if (!(control & (RTIT_CTL_USER | RTIT_CTL_OS)))
        return refuse(refusal, "PT would trace neither `user` nor `kernel`; switch one on");
    if (caps->bdm106 && !(control & RTIT_CTL_BRANCH_EN))
        return refuse(refusal, "Broadwell faults on `branch=0` (BDM106); leave that term out");
    return accepts_term(control, RTIT_CTL_CR3_FILTER, caps->cr3_filter, refusal) &&
           accepts_term(control, RTIT_CTL_MTC_FREQ, caps->mtc, refusal) &&
           accepts_term(control, RTIT_CTL_MTC_EN, caps->mtc, refusal) &&
           accepts_term(control, RTIT_CTL_CYC_THRESH, caps->cyc_and_psb, refusal) &&
           accepts_term(control, RTIT_CTL_CYC_EN, caps->cyc_and_psb, refusal) &&
           accepts_term(control, RTIT_CTL_PSB_FREQ, caps->cyc_and_psb, refusal) &&
           accepts_value(control, RTIT_CTL_MTC_FREQ, control & RTIT_CTL_MTC_EN, caps->mtc_periods,
                         refusal) &&
           accepts_value(control, RTIT_CTL_CYC_THRESH, control & RTIT_CTL_CYC_EN,
                         caps->cyc_thresholds, refusal) &&
           accepts_value(control, RTIT_CTL_PSB_FREQ, caps->cyc_and_psb, caps->psb_periods,
                         refusal) &&
           accepts_ranges(caps, control, refusal);
}

bool pt_accepts_buffer(u64 size, u64 regions, struct pt_refusal *refusal)
{
    if (regions < PT_MIN_REGIONS || regions > PT_MAX_REGIONS || !is_power_of_two(regions))
        return refuse(refusal, "`regions` must be a power of two from %d to %d", PT_MIN_REGIONS,
                      PT_MAX_REGIONS);
    if (!is_power_of_two(size) || size / regions < PT_MIN_REGION_SIZE ||
        size / regions > PT_MAX_REGION_SIZE)
        return refuse(refusal,
                      "`size` must be a power of two that gives each of the %lu regions "
                      "from 4K to 128M",
                      regions);
    return true;
}
