#include "drivers/cpu_health.h"

#include "arch/instructions.h"
#include "arch/msr.h"

#define MSR_SMI_COUNT 0x34 /* Intel's; no CPUID bit tells of it */
#define MSR_MICROCODE 0x8b
#define MSR_MPERF     0xe7
#define MSR_APERF     0xe8

#define LEAF_SIGNATURE  0x1
#define LEAF_POWER      0x6
#define HAS_APERF_MPERF BIT(0)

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
