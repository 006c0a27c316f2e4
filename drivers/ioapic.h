/* The I/O APICs, which carry a device's interrupt line to one CPU. */
#pragma once

#include "drivers/acpi.h"

#define IOAPIC_REGISTERS_SIZE 0x20

enum ioapic_delivery {
    IOAPIC_MASKED,
    IOAPIC_WAKE, /* VECTOR_WAKE */
    IOAPIC_NMI,
};

/* Takes over one I/O APIC, and masks every line but those that lead to SMM. */
void ioapic_add(volatile void *registers, u32 first_gsi);

/* Masks the two 8259s that older machines have in front of the APICs. */
void ioapic_silence_legacy_controllers(void);

/* False if no I/O APIC has that line, it leads to SMM, or the CPU's id needs more than 8 bits. */
bool ioapic_route(struct acpi_irq line, enum ioapic_delivery delivery, u32 apic_id);
