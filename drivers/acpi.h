/* ACPI tables. Firmware is not trusted: every length is tested before use. */
#pragma once

#include "lib/wire/trace.h"

#define ACPI_MAX_IOAPICS    16
#define ACPI_MAX_RANGES     64
#define ACPI_ISA_IRQS       16
#define MAX_NODES           64
#define ACPI_MAX_SUSPECTS   12
#define ACPI_SIGNATURE_SIZE 4
#define ACPI_S5_SIZE        14 /* as far as it is read */

/* The broadcast id. From here up, only x2APIC mode reaches a CPU, and no I/O APIC does. */
#define XAPIC_ID_LIMIT 0xff

/* Makes physical memory readable, or returns NULL. */
typedef const u8 *acpi_mapper(u64 address, size_t size);

enum acpi_space {
    ACPI_SPACE_MEMORY = 0,
    ACPI_SPACE_PORT = 1,
};

/* A generic address structure. */
struct acpi_address {
    u8 space; /* enum acpi_space */
    u8 bit_width, bit_offset, access_size;
    u64 address; /* 0 if there is no such register */
} PACKED;

struct acpi_cpu {
    u32 apic_id;
    u8 node;
};

struct acpi_ioapic {
    u64 address;
    u32 first_gsi;
};

struct acpi_irq {
    u32 gsi;
    bool active_low, level_triggered;
};

struct acpi_memory {
    u64 start, end;
    u8 node;
};

/* What the tables say. Nodes are numbered from 0, without gaps. */
struct acpi_machine {
    size_t cpu_count, ioapic_count, memory_count, node_count;
    size_t surplus_cpus; /* listed, but beyond MAX_CPUS */
    struct acpi_cpu cpus[MAX_CPUS];
    struct acpi_ioapic ioapics[ACPI_MAX_IOAPICS];
    struct acpi_memory memory[ACPI_MAX_RANGES];
    struct acpi_irq isa_irqs[ACPI_ISA_IRQS];
    u64 hpet;
    bool shuns_x2apic; /* the firmware asks for xAPIC mode, which its SMI handler may rely on */
    u16 pm_timer_port;
    struct acpi_address reset;
    u8 reset_value;
    u16 sleep_ports[2]; /* PM1a and PM1b control */
    u8 power_off_types[2];
    bool can_power_off;
    u8 power_off_object[ACPI_S5_SIZE], power_off_object_size; /* the DSDT's bytes that gave them */

    /* Tables whose checksum is wrong. Boards ship with such, since systems use them regardless. */
    size_t suspect_count;
    char suspects[ACPI_MAX_SUSPECTS][ACPI_SIGNATURE_SIZE + 1];
};

extern struct acpi_machine acpi_machine;

/* Fills acpi_machine. What is missing or unsound stays zero, but there is always one node. */
void acpi_init(u64 rsdp, acpi_mapper *map);

/* The first sound table with this signature, header included; empty if there is none. */
struct bytes acpi_table(const char *signature);

/* A little-endian field of up to 8 bytes; 0 if the table is too short to have it. */
u64 acpi_field(struct bytes table, size_t offset, size_t size);
struct acpi_address acpi_address_at(struct bytes table, size_t offset);
