#include "arch/errata.h"

#include "arch/msr.h"

#define MSR_AMD_INTERRUPT_PENDING 0xc0010055
#define SMI_WHEN_ALL_HALT         BIT(27)
#define C1E_WHEN_ALL_HALT         BIT(28)
#define FAMILY_K8                 0xf
#define FAMILY_K10                0x10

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

void errata_mend(const struct cpuid_table *cpuid)
{
    struct cpu_identity cpu = cpuid_identity(cpuid);

    if (cpu.vendor == VENDOR_AMD && (cpu.family == FAMILY_K8 || cpu.family == FAMILY_K10))
        stay_out_of_c1e();
}
