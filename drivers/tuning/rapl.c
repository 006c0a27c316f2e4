#include "drivers/tuning/rapl.h"

#include "arch/msr.h"
#include "drivers/tuning/parts.h"

#define MSR_INTEL_UNITS   0x606
#define MSR_INTEL_PACKAGE 0x611
#define MSR_INTEL_RAM     0x619
#define MSR_INTEL_CORES   0x639
#define MSR_AMD_UNITS     0xc0010299
#define MSR_AMD_CORE      0xc001029a
#define MSR_AMD_PACKAGE   0xc001029b

#define LEAF_AMD_POWER 0x80000007
#define HAS_RAPL       BIT(14)

#define OLDER_XEON_RAM_UNIT 16
#define MICROJOULES_A_JOULE 1000000
#define MOST_WATTS          2000 /* four times what the largest packages draw */
#define METER_RANGE         BIT(32)

struct rapl_meter rapl_find(const struct cpuid_table *cpuid, enum energy_domain domain)
{
    static const u32 intel[ENERGY_DOMAIN_COUNT] = {MSR_INTEL_PACKAGE, MSR_INTEL_CORES,
                                                   MSR_INTEL_RAM};
    static const u32 amd[ENERGY_DOMAIN_COUNT] = {MSR_AMD_PACKAGE, MSR_AMD_CORE};
    enum meter_design design = part_design_of(cpuid).meters;
    bool is_amd = design == METERS_ZEN;
    u32 msr = is_amd ? amd[domain] : intel[domain];
    u64 units, value;

    if (design == METERS_UNKNOWN || !msr ||
        (is_amd && !(cpuid_get(cpuid, LEAF_AMD_POWER, 0).edx & HAS_RAPL)) ||
        !msr_try_read(is_amd ? MSR_AMD_UNITS : MSR_INTEL_UNITS, &units) ||
        !msr_try_read(msr, &value) || !value)
        return (struct rapl_meter){0};

    bool has_own_unit = design == METERS_OLDER_XEON && domain == ENERGY_RAM;

    return (struct rapl_meter){
        .msr = msr,
        .last = (u32)value,
        .unit = has_own_unit ? OLDER_XEON_RAM_UNIT : (u8)bit_field(units, 12, 8),
        .is_per_core = msr == MSR_AMD_CORE,
    };
}

void rapl_read(struct rapl_meter *meter, bool adds)
{
    u32 now = (u32)msr_read(meter->msr);

    if (adds)
        meter->counts += (u32)(now - meter->last);
    meter->last = now;
}

u64 rapl_interval_ns(const struct rapl_meter *meter)
{
    return (METER_RANGE >> meter->unit) * NS_PER_SECOND / MOST_WATTS;
}

u64 rapl_microjoules(const struct rapl_meter *meter)
{
    u64 joules = meter->counts >> meter->unit, rest = meter->counts - (joules << meter->unit);

    return joules * MICROJOULES_A_JOULE + (rest * MICROJOULES_A_JOULE >> meter->unit);
}
