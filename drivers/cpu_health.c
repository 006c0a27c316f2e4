#include "drivers/cpu_health.h"

#include "arch/instructions.h"
#include "arch/msr.h"

#define MSR_SMI_COUNT       0x34 /* Intel's; no CPUID bit tells of it */
#define MSR_MICROCODE       0x8b
#define MSR_MPERF           0xe7
#define MSR_APERF           0xe8
#define MSR_CORE_THERMAL    0x19c
#define MSR_PACKAGE_THERMAL 0x1b1

#define LEAF_SIGNATURE      0x1
#define LEAF_POWER          0x6
#define LEAF_TOPOLOGY       0xb
#define LEAF_AMD_SIZES      0x80000008
#define HAS_APERF_MPERF     BIT(0)
#define HAS_CORE_THERMAL    BIT(22)
#define HAS_PACKAGE_THERMAL BIT(6)
#define LEVEL_OF_CORES      1

/* Each cause has a bit for the present, and above it one that stays until it is cleared. */
#define THERMAL_HEAT    (BIT(0) | BIT(1) | BIT(4) | BIT(5))
#define THERMAL_PROCHOT (BIT(2) | BIT(3))
#define THERMAL_POWER   (BIT(10) | BIT(11) | BIT(12) | BIT(13))

struct cpu_activity cpu_health_activity(const struct cpuid_table *cpuid)
{
    struct cpu_activity activity = {0};
    struct cpu_identity cpu = cpuid_identity(cpuid);
    u64 smis = 0;

    /* KVM gives the guest's own, and not the host's, which are those that stop it. */
    activity.has_smis =
        cpu.vendor == VENDOR_INTEL && !cpu.in_kvm && msr_try_read(MSR_SMI_COUNT, &smis);
    activity.smis = (u32)smis;
    if (cpuid_get(cpuid, LEAF_POWER, 0).ecx & HAS_APERF_MPERF) {
        msr_try_read(MSR_MPERF, &activity.nominal_cycles);
        msr_try_read(MSR_APERF, &activity.actual_cycles);
    }
    return activity;
}

static unsigned take_thermal_status(u32 msr)
{
    u64 status;

    if (!msr_try_read(msr, &status) || !(status & (THERMAL_HEAT | THERMAL_PROCHOT | THERMAL_POWER)))
        return 0;
    msr_try_write(msr, 0);
    return (status & THERMAL_HEAT ? THROTTLED_BY_HEAT : 0) |
           (status & THERMAL_PROCHOT ? THROTTLED_BY_BOARD : 0) |
           (status & THERMAL_POWER ? THROTTLED_BY_POWER : 0);
}

unsigned cpu_health_take_throttling(const struct cpuid_table *cpuid)
{
    struct cpu_identity cpu = cpuid_identity(cpuid);
    unsigned causes = 0;

    if (cpu.vendor != VENDOR_INTEL || cpu.in_kvm)
        return 0;
    if (cpuid_get(cpuid, LEAF_SIGNATURE, 0).edx & HAS_CORE_THERMAL)
        causes |= take_thermal_status(MSR_CORE_THERMAL);
    if (cpuid_get(cpuid, LEAF_POWER, 0).eax & HAS_PACKAGE_THERMAL)
        causes |= take_thermal_status(MSR_PACKAGE_THERMAL);
    return causes;
}

u32 cpu_health_package_shift(const struct cpuid_table *cpuid)
{
    if (cpuid_identity(cpuid).vendor == VENDOR_AMD)
        return (u32)bit_field(cpuid_get(cpuid, LEAF_AMD_SIZES, 0).ecx, 15, 12);
    return (u32)bit_field(read_cpuid(LEAF_TOPOLOGY, LEVEL_OF_CORES).eax, 4, 0);
}

u32 cpu_health_microcode(const struct cpuid_table *cpuid)
{
    enum cpu_vendor vendor = cpuid_identity(cpuid).vendor;
    u64 value = 0;

    /* On Intel, CPUID puts the revision into the upper half, if microcode has been loaded. */
    if (vendor == VENDOR_INTEL && msr_try_write(MSR_MICROCODE, 0))
        read_cpuid(LEAF_SIGNATURE, 0);
    if (vendor != VENDOR_OTHER)
        msr_try_read(MSR_MICROCODE, &value);
    return (u32)(vendor == VENDOR_INTEL ? value >> 32 : value);
}
