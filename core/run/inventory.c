#include "core/run/inventory.h"

#include "arch/paging.h"
#include "core/base/cpu.h"
#include "core/link/outbox.h"
#include "drivers/acpi.h"
#include "lib/wire/inventory.h"

/*
 * Only these go out: each has a fixed layout that tells of CPUs, memory, timers, ports or IOMMUs.
 * Others hold licence keys (MSDM, SLIC), addresses and passwords (iBFT), serial numbers (NFIT), or
 * whatever the vendor likes (DSDT, SSDT).
 */
static const char *const public_tables[] = {"APIC", "FACP", "HPET", "MCFG", "SRAT", "SLIT",
                                            "SPCR", "DBG2", "DMAR", "IVRS", "WAET", "WDAT"};

static struct bytes memory_map;
static u64 descriptor_size;

void inventory_init(const struct boot_info *boot)
{
    memory_map = (struct bytes){direct_map(boot->firmware_map), boot->firmware_map_size};
    descriptor_size = boot->firmware_map_item_size;
}

static void send_part(enum inventory_part part, struct bytes content, u64 item_size)
{
    for (size_t offset = 0; offset < content.size; offset += outbox_data_size()) {
        struct bytes piece = {content.data + offset,
                              MIN(content.size - offset, outbox_data_size())};

        outbox_send(&inventory_layout, &(struct inventory_message){part, offset, item_size, piece});
    }
}

void inventory_send(void)
{
    const struct cpuid_table *cpuid = &service_cpu->cpuid;
    struct bytes leaves = {(const u8 *)cpuid->leaves, cpuid->count * sizeof(*cpuid->leaves)};

    if (!service_cpu->runs_program)
        send_part(INVENTORY_SERVICE_CPUID, leaves, 0);
    for (size_t i = 0; i < ARRAY_SIZE(public_tables); i++)
        send_part(INVENTORY_ACPI_TABLE, acpi_table(public_tables[i]), 0);
    send_part(INVENTORY_POWER_OFF,
              (struct bytes){acpi_machine.power_off_object, acpi_machine.power_off_object_size}, 0);
    send_part(INVENTORY_MEMORY_MAP, memory_map, descriptor_size);
}
