#include "arch/errata.h"

#include "arch/msr.h"

#define MSR_AMD_INTERRUPT_PENDING 0xc0010055
#define SMI_WHEN_ALL_HALT         BIT(27)
#define C1E_WHEN_ALL_HALT         BIT(28)
#define MSR_AMD_DECODE_CONFIG     0xc0011029
#define LFENCE_WAITS              BIT(1)
#define LEAF_AMD_FEATURES_2       0x80000021
#define LFENCE_ALWAYS_WAITS       BIT(2) /* in EAX */
#define FAMILY_K8                 0xf
#define FAMILY_K10                0x10
#define FAMILY_GRIFFIN            0x11

/*
 * AMD's erratum 400: once every core has halted, the package enters C1E, by itself or through an
 * SMI, and there the APIC timers wake nobody. Early K8 parts and hypervisors lack the register.
 */
static void stay_out_of_c1e(void)
{
    u64 ways_in = SMI_WHEN_ALL_HALT | C1E_WHEN_ALL_HALT, setting;

    if (msr_try_read(MSR_AMD_INTERRUPT_PENDING, &setting) && setting & ways_in)
        msr_try_write(MSR_AMD_INTERRUPT_PENDING, setting & ~ways_in);
}

/*
 * Unless it is told to, AMD's LFENCE lets RDTSC run ahead, and the vDSO's time could go back
 * between threads. K8 and Griffin always wait, and lack the register. A hypervisor may refuse it.
 */
static void make_lfence_wait(const struct cpuid_table *cpuid, u32 family)
{
    u64 setting;

    if (family == FAMILY_K8 || family == FAMILY_GRIFFIN ||
        cpuid_get(cpuid, LEAF_AMD_FEATURES_2, 0).eax & LFENCE_ALWAYS_WAITS)
        return;
    if (msr_try_read(MSR_AMD_DECODE_CONFIG, &setting) && !(setting & LFENCE_WAITS))
        msr_try_write(MSR_AMD_DECODE_CONFIG, setting | LFENCE_WAITS);
}

void errata_mend(const struct cpuid_table *cpuid)
{
    struct cpu_identity cpu = cpuid_identity(cpuid);

    if (cpu.vendor != VENDOR_AMD)
        return;
    if (cpu.family == FAMILY_K8 || cpu.family == FAMILY_K10)
        stay_out_of_c1e();
    make_lfence_wait(cpuid, cpu.family);
}
