#include "core/run/cpu_choice.h"

#include "drivers/acpi.h"

static bool has_wide_ids(void)
{
    for (size_t i = 0; i < acpi_machine.cpu_count; i++) {
        if (acpi_machine.cpus[i].apic_id >= XAPIC_ID_LIMIT)
            return true;
    }
    return false;
}

/*
 * Systems use x2APIC mode on a board only along with an IOMMU, so some firmware has never met it:
 * on Sandy Bridge notebooks the other CPUs then do not start. A hypervisor's is sound, and faster.
 */
bool should_enter_x2apic(const struct cpuid_table *cpuid)
{
    return cpuid_features(cpuid).x2apic && !acpi_machine.shuns_x2apic &&
           (cpuid_identity(cpuid).in_hypervisor || has_wide_ids());
}

struct cpu *choose_service_cpu(struct cpu *const *cpus, size_t count)
{
    for (size_t i = count; i--;) {
        if (cpus[i]->apic_id < XAPIC_ID_LIMIT)
            return cpus[i];
    }
    return cpus[count - 1];
}
