#include "drivers/ioapic.h"

#include "arch/io.h"
#include "arch/trap.h"

enum {
    WINDOW_SELECT = 0x00,
    WINDOW_DATA = 0x10
};
enum {
    REG_VERSION = 0x01,
    REG_FIRST_ENTRY = 0x10
};
enum {
    PIC_FIRST_MASK = 0x21,
    PIC_SECOND_MASK = 0xa1
};

#define ENTRY_DELIVERY    0x700u
#define ENTRY_SMI         0x200u
#define ENTRY_NMI         0x400u
#define ENTRY_ACTIVE_LOW  0x2000u
#define ENTRY_LEVEL       0x8000u
#define ENTRY_MASKED      0x10000u
#define DESTINATION_SHIFT 24

static struct ioapic {
    volatile u8 *window;
    u32 first_gsi, lines;
} ioapics[ACPI_MAX_IOAPICS];
static size_t ioapic_count;

static u32 read_register(const struct ioapic *ioapic, u32 index)
{
    mmio_write32(ioapic->window + WINDOW_SELECT, index);
    return mmio_read32(ioapic->window + WINDOW_DATA);
}

static void write_register(const struct ioapic *ioapic, u32 index, u32 value)
{
    mmio_write32(ioapic->window + WINDOW_SELECT, index);
    mmio_write32(ioapic->window + WINDOW_DATA, value);
}

/* False for a live line that leads to SMM, which stays the firmware's. */
static bool write_entry(const struct ioapic *ioapic, u32 line, u32 entry, u32 apic_id)
{
    u32 before = read_register(ioapic, REG_FIRST_ENTRY + 2 * line);

    if ((before & (ENTRY_MASKED | ENTRY_DELIVERY)) == ENTRY_SMI)
        return false;

    /* The halves cannot change together, so the line is masked in between. */
    write_register(ioapic, REG_FIRST_ENTRY + 2 * line, ENTRY_MASKED);
    write_register(ioapic, REG_FIRST_ENTRY + 2 * line + 1, apic_id << DESTINATION_SHIFT);
    write_register(ioapic, REG_FIRST_ENTRY + 2 * line, entry);
    return true;
}

void ioapic_add(volatile void *registers, u32 first_gsi)
{
    struct ioapic *ioapic = &ioapics[ioapic_count];

    *ioapic = (struct ioapic){.window = registers, .first_gsi = first_gsi};

    u32 version = read_register(ioapic, REG_VERSION);
    if (version == UINT32_MAX)
        return; /* the table names one that is not there */
    ioapic->lines = (u32)bit_field(version, 23, 16) + 1;
    for (u32 line = 0; line < ioapic->lines; line++)
        write_entry(ioapic, line, ENTRY_MASKED, 0);
    ioapic_count++;
}

void ioapic_silence_legacy_controllers(void)
{
    port_write8(PIC_FIRST_MASK, UINT8_MAX);
    port_write8(PIC_SECOND_MASK, UINT8_MAX);
}

static u32 entry_for(struct acpi_irq line, enum ioapic_delivery delivery)
{
    u32 polarity = line.active_low ? ENTRY_ACTIVE_LOW : 0;

    if (delivery == IOAPIC_NMI)
        return polarity | ENTRY_NMI; /* always by edge */
    if (delivery == IOAPIC_WAKE)
        return polarity | VECTOR_WAKE | (line.level_triggered ? ENTRY_LEVEL : 0);
    return ENTRY_MASKED;
}

bool ioapic_route(struct acpi_irq line, enum ioapic_delivery delivery, u32 apic_id)
{
    for (size_t i = 0; i < ioapic_count && apic_id < XAPIC_ID_LIMIT; i++) {
        u32 index = line.gsi - ioapics[i].first_gsi;

        if (index < ioapics[i].lines)
            return write_entry(&ioapics[i], index, entry_for(line, delivery), apic_id);
    }
    return false;
}
