#include "drivers/acpi.h"

#include "lib/string.h"

#define TABLE_SIZE_LIMIT (16 * MIB)

/* Byte offsets, and the types of subtable. */
enum {
    HEADER_LENGTH = 4,
    HEADER_SIZE = 36
};
enum {
    RSDP_REVISION = 15,
    RSDP_RSDT = 16,
    RSDP_V1_SIZE = 20,
    RSDP_XSDT = 24,
    RSDP_V2_SIZE = 36
};
enum {
    MADT_ENTRIES = 44,
    SRAT_ENTRIES = 48,
    HPET_ADDRESS = 40,
    DMAR_FLAGS = 37
};
enum {
    MADT_LAPIC = 0,
    MADT_IOAPIC = 1,
    MADT_OVERRIDE = 2,
    MADT_X2APIC = 9
};
enum {
    SRAT_LAPIC = 0,
    SRAT_MEMORY = 1,
    SRAT_X2APIC = 2
};
enum {
    FADT_DSDT = 40,
    FADT_PM1A_CONTROL = 64,
    FADT_PM1B_CONTROL = 68,
    FADT_PM_TIMER = 76,
    FADT_FLAGS = 112,
    FADT_RESET = 116,
    FADT_RESET_VALUE = 128,
    FADT_X_DSDT = 140,
    FADT_X_PM_TIMER = 208,
};
enum {
    AML_BYTE_PREFIX = 0x0a,
    AML_PACKAGE = 0x12
};

#define ENTRY_ENABLED  BIT(0)
#define FADT_HAS_RESET BIT(10)
#define FADT_REDUCED   BIT(20) /* no fixed hardware, whatever the fields for it say */
#define DMAR_NO_X2APIC BIT(1)
#define OVERRIDE_LOW   3
#define OVERRIDE_LEVEL 3

struct acpi_machine acpi_machine;
static acpi_mapper *mapper;
static u64 rsdp_address;

u64 acpi_field(struct bytes table, size_t offset, size_t size)
{
    u64 value = 0;

    if (offset <= table.size && size <= table.size - offset)
        memcpy(&value, table.data + offset, size);
    return value;
}

struct acpi_address acpi_address_at(struct bytes table, size_t offset)
{
    struct acpi_address address = {0};

    if (offset <= table.size && sizeof(address) <= table.size - offset)
        memcpy(&address, table.data + offset, sizeof(address));
    return address;
}

static struct bytes map_bytes(u64 address, size_t size)
{
    const u8 *data = address ? mapper(address, size) : NULL;

    return (struct bytes){data, data ? size : 0};
}

static void note_suspect(const char *signature)
{
    for (size_t i = 0; i < acpi_machine.suspect_count; i++) {
        if (memcmp(acpi_machine.suspects[i], signature, ACPI_SIGNATURE_SIZE) == 0)
            return;
    }
    if (acpi_machine.suspect_count < ACPI_MAX_SUSPECTS)
        memcpy(acpi_machine.suspects[acpi_machine.suspect_count++], signature, ACPI_SIGNATURE_SIZE);
}

static struct bytes map_summed(u64 address, size_t size, const char *signature)
{
    struct bytes bytes = map_bytes(address, size);
    u8 sum = 0;

    for (size_t i = 0; i < bytes.size; i++)
        sum += bytes.data[i];
    if (sum)
        note_suspect(signature);
    return bytes;
}

static struct bytes map_table(u64 address, const char *signature)
{
    struct bytes header = map_bytes(address, HEADER_SIZE);
    u64 length = acpi_field(header, HEADER_LENGTH, 4);

    if (!header.size || length < HEADER_SIZE || length > TABLE_SIZE_LIMIT ||
        memcmp(header.data, signature, ACPI_SIGNATURE_SIZE) != 0)
        return (struct bytes){0};
    return map_summed(address, length, signature);
}

struct bytes acpi_table(const char *signature)
{
    struct bytes pointer = map_summed(rsdp_address, RSDP_V1_SIZE, "RSDP"), root = {0};
    size_t entry_size = 8;

    if (acpi_field(pointer, RSDP_REVISION, 1) >= 2) {
        struct bytes longer = map_summed(rsdp_address, RSDP_V2_SIZE, "RSDP");

        root = map_table(acpi_field(longer, RSDP_XSDT, 8), "XSDT");
    }
    if (!root.size) {
        entry_size = 4;
        root = map_table(acpi_field(pointer, RSDP_RSDT, 4), "RSDT");
    }
    for (size_t at = HEADER_SIZE; at < root.size; at += entry_size) {
        struct bytes table = map_table(acpi_field(root, at, entry_size), signature);

        if (table.size)
            return table;
    }
    return (struct bytes){0};
}

/* The subtable at `*offset`, which moves past it; empty at the end or at a broken length. */
static struct bytes next_entry(struct bytes table, size_t *offset)
{
    size_t length = acpi_field(table, *offset + 1, 1);

    if (length < 2 || length > table.size - *offset)
        return (struct bytes){0};
    *offset += length;
    return (struct bytes){table.data + *offset - length, length};
}

static struct acpi_cpu *find_cpu(u64 apic_id)
{
    for (size_t i = 0; i < acpi_machine.cpu_count; i++) {
        if (acpi_machine.cpus[i].apic_id == apic_id)
            return &acpi_machine.cpus[i];
    }
    return NULL;
}

/* An entry with the broadcast id is a placeholder, never to be sent an INIT. */
static void add_cpu(u64 apic_id, u64 broadcast_id, u64 flags)
{
    if (!(flags & ENTRY_ENABLED) || apic_id == broadcast_id || find_cpu(apic_id))
        return;
    if (acpi_machine.cpu_count < MAX_CPUS)
        acpi_machine.cpus[acpi_machine.cpu_count++].apic_id = (u32)apic_id;
    else
        acpi_machine.surplus_cpus++;
}

static void add_ioapic(u64 address, u64 first_gsi)
{
    if (address && acpi_machine.ioapic_count < ACPI_MAX_IOAPICS)
        acpi_machine.ioapics[acpi_machine.ioapic_count++] =
            (struct acpi_ioapic){address, (u32)first_gsi};
}

static void add_override(u64 irq, u64 gsi, u64 flags)
{
    if (irq < ACPI_ISA_IRQS)
        acpi_machine.isa_irqs[irq] = (struct acpi_irq){
            .gsi = (u32)gsi,
            .active_low = bit_field(flags, 1, 0) == OVERRIDE_LOW,
            .level_triggered = bit_field(flags, 3, 2) == OVERRIDE_LEVEL,
        };
}

static void read_madt(struct bytes table)
{
    size_t offset = MADT_ENTRIES;

    for (u32 irq = 0; irq < ACPI_ISA_IRQS; irq++)
        acpi_machine.isa_irqs[irq].gsi = irq;
    for (struct bytes entry; (entry = next_entry(table, &offset)).size;) {
        if (entry.data[0] == MADT_LAPIC)
            add_cpu(acpi_field(entry, 3, 1), XAPIC_ID_LIMIT, acpi_field(entry, 4, 4));
        else if (entry.data[0] == MADT_X2APIC)
            add_cpu(acpi_field(entry, 4, 4), UINT32_MAX, acpi_field(entry, 8, 4));
        else if (entry.data[0] == MADT_IOAPIC)
            add_ioapic(acpi_field(entry, 4, 4), acpi_field(entry, 8, 4));
        else if (entry.data[0] == MADT_OVERRIDE)
            add_override(acpi_field(entry, 3, 1), acpi_field(entry, 4, 4), acpi_field(entry, 8, 2));
    }
}

/* Proximity domains are any numbers; nodes count up in the order in which they appear. */
static u8 node_of_domain(u64 *domains, u64 domain)
{
    for (size_t node = 0; node < acpi_machine.node_count; node++) {
        if (domains[node] == domain)
            return (u8)node;
    }
    if (acpi_machine.node_count == MAX_NODES)
        return 0;
    domains[acpi_machine.node_count] = domain;
    return (u8)acpi_machine.node_count++;
}

static void place_cpu(u64 *domains, u64 apic_id, u64 domain, u64 flags)
{
    struct acpi_cpu *cpu = find_cpu(apic_id);

    if (cpu && flags & ENTRY_ENABLED)
        cpu->node = node_of_domain(domains, domain);
}

static void place_memory(u64 *domains, struct bytes entry)
{
    u64 start = acpi_field(entry, 8, 8), end = start + acpi_field(entry, 16, 8);

    if (acpi_field(entry, 28, 4) & ENTRY_ENABLED && end > start &&
        acpi_machine.memory_count < ACPI_MAX_RANGES)
        acpi_machine.memory[acpi_machine.memory_count++] =
            (struct acpi_memory){start, end, node_of_domain(domains, acpi_field(entry, 2, 4))};
}

static void read_srat(struct bytes table)
{
    u64 domains[MAX_NODES] = {0};
    size_t offset = SRAT_ENTRIES;

    for (struct bytes entry; (entry = next_entry(table, &offset)).size;) {
        if (entry.data[0] == SRAT_LAPIC)
            place_cpu(domains, acpi_field(entry, 3, 1),
                      acpi_field(entry, 9, 3) << 8 | acpi_field(entry, 2, 1),
                      acpi_field(entry, 4, 4));
        else if (entry.data[0] == SRAT_X2APIC)
            place_cpu(domains, acpi_field(entry, 8, 4), acpi_field(entry, 4, 4),
                      acpi_field(entry, 12, 4));
        else if (entry.data[0] == SRAT_MEMORY)
            place_memory(domains, entry);
    }
    acpi_machine.node_count = MAX(acpi_machine.node_count, 1);
}

/* The _S5 object is a package of constants on every machine, so this needs no interpreter. */
static void read_power_off_types(struct bytes dsdt)
{
    for (size_t at = HEADER_SIZE; at + 5 < dsdt.size; at++) {
        if (dsdt.data[at + 4] != AML_PACKAGE || memcmp(dsdt.data + at, "_S5_", 4) != 0)
            continue;

        size_t start = at, length_size = 1 + (size_t)(dsdt.data[at + 5] >> 6);
        at += 5 + length_size + 1;
        for (size_t i = 0; i < ARRAY_SIZE(acpi_machine.power_off_types); i++, at++) {
            at += acpi_field(dsdt, at, 1) == AML_BYTE_PREFIX;
            acpi_machine.power_off_types[i] = (u8)acpi_field(dsdt, at, 1);
        }
        acpi_machine.power_off_object_size = (u8)(MIN(at, dsdt.size) - start);
        memcpy(acpi_machine.power_off_object, dsdt.data + start,
               acpi_machine.power_off_object_size);
        acpi_machine.can_power_off = acpi_machine.sleep_ports[0] != 0;
        return;
    }
}

static void read_fadt(struct bytes table)
{
    struct acpi_address timer = acpi_address_at(table, FADT_X_PM_TIMER);
    u64 dsdt = acpi_field(table, FADT_X_DSDT, 8);

    if (!timer.address || timer.space != ACPI_SPACE_PORT)
        timer.address = acpi_field(table, FADT_PM_TIMER, 4);
    if (acpi_field(table, FADT_FLAGS, 4) & FADT_HAS_RESET) {
        acpi_machine.reset = acpi_address_at(table, FADT_RESET);
        acpi_machine.reset_value = (u8)acpi_field(table, FADT_RESET_VALUE, 1);
    }
    if (acpi_field(table, FADT_FLAGS, 4) & FADT_REDUCED)
        return;
    acpi_machine.pm_timer_port = (u16)timer.address;
    acpi_machine.sleep_ports[0] = (u16)acpi_field(table, FADT_PM1A_CONTROL, 4);
    acpi_machine.sleep_ports[1] = (u16)acpi_field(table, FADT_PM1B_CONTROL, 4);
    read_power_off_types(map_table(dsdt ? dsdt : acpi_field(table, FADT_DSDT, 4), "DSDT"));
}

void acpi_init(u64 rsdp, acpi_mapper *map)
{
    memset(&acpi_machine, 0, sizeof(acpi_machine));
    mapper = map;
    rsdp_address = rsdp;
    read_madt(acpi_table("APIC"));
    read_srat(acpi_table("SRAT"));
    read_fadt(acpi_table("FACP"));
    acpi_machine.shuns_x2apic = acpi_field(acpi_table("DMAR"), DMAR_FLAGS, 1) & DMAR_NO_X2APIC;

    struct acpi_address hpet = acpi_address_at(acpi_table("HPET"), HPET_ADDRESS);
    acpi_machine.hpet = hpet.space == ACPI_SPACE_MEMORY ? hpet.address : 0;

    /* These are read later, but belong among the suspects now. */
    acpi_table("SPCR");
    acpi_table("DBG2");
}
