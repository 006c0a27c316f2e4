#include "drivers/acpi_serial.h"

#define SPCR_INTERFACE      36
#define SPCR_ADDRESS        40
#define SPCR_INTERRUPT_KIND 52
#define SPCR_IRQ            53
#define SPCR_BAUD_CODE      58
#define SPCR_CLOCK          76
#define SPCR_EXACT_BAUD     80
#define INTERRUPT_IS_ISA    BIT(0)

#define DBG2_FIRST_DEVICE     36
#define DBG2_DEVICE_COUNT     40
#define DEVICE_LENGTH         1
#define DEVICE_TYPE           12
#define DEVICE_SUBTYPE        14
#define DEVICE_ADDRESS_OFFSET 18
#define DEVICE_IS_SERIAL      0x8000

#define INTERFACE_16550         0x00
#define INTERFACE_16550_SUBSET  0x01
#define INTERFACE_16550_GENERIC 0x12

#define ACCESS_DWORD 3

static bool describe(u64 interface, struct acpi_address address, struct uart_description *uart)
{
    bool in_memory = address.space == ACPI_SPACE_MEMORY;
    bool wide = address.access_size ? address.access_size == ACCESS_DWORD : address.bit_width == 32;

    /* The width of a register gives the stride, and the access size how to touch it. */
    *uart = (struct uart_description){
        .address = address.address,
        .in_memory = in_memory,
        .wide = in_memory && wide,
        .stride = (u8)(in_memory ? MAX(address.bit_width / 8, wide ? 4 : 1) : 1),
    };
    return (interface == INTERFACE_16550 || interface == INTERFACE_16550_SUBSET ||
            interface == INTERFACE_16550_GENERIC) &&
           address.address &&
           (in_memory || (address.space == ACPI_SPACE_PORT && address.address <= UINT16_MAX));
}

static u64 spcr_baud(struct bytes spcr)
{
    static const u32 by_code[] = {[3] = 9600, [4] = 19200, [6] = 57600, [7] = 115200};
    u64 exact = acpi_field(spcr, SPCR_EXACT_BAUD, sizeof(u32));
    u64 code = acpi_field(spcr, SPCR_BAUD_CODE, 1);

    return exact || code >= ARRAY_SIZE(by_code) ? exact : by_code[code];
}

bool spcr_uart(struct bytes spcr, struct uart_description *uart)
{
    u64 irq = acpi_field(spcr, SPCR_IRQ, 1);

    if (!describe(acpi_field(spcr, SPCR_INTERFACE, 1), acpi_address_at(spcr, SPCR_ADDRESS), uart))
        return false;
    if (acpi_field(spcr, SPCR_INTERRUPT_KIND, 1) & INTERRUPT_IS_ISA && irq < ACPI_ISA_IRQS)
        uart->isa_irq = (u8)irq;
    uart->clock = acpi_field(spcr, SPCR_CLOCK, sizeof(u32));
    uart->baud = spcr_baud(spcr);
    return true;
}

bool dbg2_uart(struct bytes dbg2, struct uart_description *uart)
{
    size_t device = acpi_field(dbg2, DBG2_FIRST_DEVICE, sizeof(u32));

    for (u64 left = acpi_field(dbg2, DBG2_DEVICE_COUNT, sizeof(u32)); left; left--) {
        size_t length = acpi_field(dbg2, device + DEVICE_LENGTH, sizeof(u16));
        size_t address = device + acpi_field(dbg2, device + DEVICE_ADDRESS_OFFSET, sizeof(u16));

        if (!length)
            break;
        if (acpi_field(dbg2, device + DEVICE_TYPE, sizeof(u16)) == DEVICE_IS_SERIAL &&
            describe(acpi_field(dbg2, device + DEVICE_SUBTYPE, sizeof(u16)),
                     acpi_address_at(dbg2, address), uart))
            return true;
        device += length;
    }
    return false;
}
