/* The input is table bodies, each after a byte that picks its signature and one for its size. */
#include <stdlib.h>

#include "drivers/acpi_serial.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/firmware_image.h"

#define MOST_TABLES 8

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    static const char *const signatures[] = {"APIC", "SRAT", "FACP", "HPET",
                                             "DSDT", "SPCR", "DBG2"};

    firmware_image_clear();
    for (int tables = 0; tables < MOST_TABLES && size >= 2; tables++) {
        size_t body = MIN((size_t)data[1] * 16 + data[0] / 16, size - 2);

        firmware_image_add(signatures[data[0] % 16 % ARRAY_SIZE(signatures)], data + 2, body);
        data += 2 + body;
        size -= 2 + body;
    }
    firmware_image_parse();
    spcr_uart(acpi_table("SPCR"), &(struct uart_description){0});
    dbg2_uart(acpi_table("DBG2"), &(struct uart_description){0});

    for (size_t i = 0; i < acpi_machine.cpu_count; i++) {
        if (acpi_machine.cpus[i].node >= acpi_machine.node_count)
            abort();
    }
    for (size_t i = 0; i < acpi_machine.memory_count; i++) {
        const struct acpi_memory *range = &acpi_machine.memory[i];

        if (range->node >= acpi_machine.node_count || range->end <= range->start)
            abort();
    }
    return 0;
}
