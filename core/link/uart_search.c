#include "core/link/uart_search.h"

#include "core/link/screen.h"
#include "core/memory/kernel_map.h"
#include "drivers/pci_serial.h"

#define PCI_BASE_CLASS_COMMUNICATION 0x07
#define WIDE_STRIDE                  4
#define WIDE_SIZE                    (WIDE_STRIDE * UART_REGISTER_COUNT)

static u8 legacy_irq(u64 port)
{
    for (size_t i = 0; i < ARRAY_SIZE(legacy_uarts); i++)
        if (legacy_uarts[i].port == port)
            return legacy_uarts[i].irq;
    return 0;
}

static bool answers(const struct link_setup_message *setup, struct uart_description description,
                    const char *source, struct found_uart *found)
{
    struct uart uart = {.stride = MAX(description.stride, 1), .wide = description.wide};

    if (setup->uart_stride) {
        uart.stride = (u8)setup->uart_stride;
        uart.wide = uart.stride >= WIDE_STRIDE;
    }
    if (description.in_memory) {
        uart.memory = kernel_map_physical(description.address,
                                          (u64)uart.stride * UART_REGISTER_COUNT, CACHE_NONE);
        if (!uart.memory)
            return false;
    } else {
        uart.port = (u16)description.address;
        if (!description.isa_irq)
            description.isa_irq = legacy_irq(description.address);
    }
    if (setup->uart_clock)
        description.clock = setup->uart_clock;
    *found = (struct found_uart){uart, description, source};
    return uart_is_present(&uart);
}

/* Registers in memory lie one or four bytes apart, and nothing but a try tells which. */
static bool answers_at(const struct link_setup_message *setup, struct pci_bar range,
                       const char *source, struct found_uart *found)
{
    struct uart_description narrow = {.address = range.address, .in_memory = !range.is_port};
    struct uart_description wide = narrow;

    wide.stride = WIDE_STRIDE;
    wide.wide = true;
    return (!range.is_port && range.size >= WIDE_SIZE && answers(setup, wide, source, found)) ||
           answers(setup, narrow, source, found);
}

static bool search_acpi(const struct link_setup_message *setup, struct found_uart *found)
{
    struct uart_description description;

    if (spcr_uart(acpi_table("SPCR"), &description) && answers(setup, description, "SPCR", found))
        return true;
    return dbg2_uart(acpi_table("DBG2"), &description) &&
           answers(setup, description, "DBG2", found);
}

static bool search_legacy_ports(const struct link_setup_message *setup, struct found_uart *found)
{
    for (size_t i = 0; i < ARRAY_SIZE(legacy_uarts); i++)
        if (answers(setup, (struct uart_description){.address = legacy_uarts[i].port},
                    "a legacy port", found))
            return true;
    return false;
}

static bool answers_on_pci(const struct link_setup_message *setup,
                           const struct pci_function *function, struct pci_serial serial,
                           struct found_uart *found)
{
    pci_wake(function);

    struct pci_bar bar = pci_enable_bar(function, 0);
    if (!bar.address)
        return false;
    if (!serial.offset && !serial.clock)
        return answers_at(setup, bar, "PCI", found);
    if (serial.is_lpss) {
        u8 *registers = kernel_map_physical(bar.address, LPSS_REGISTERS_SIZE, CACHE_NONE);

        if (!registers || !lpss_start(registers))
            serial.clock = 0;
    }

    /* Oxford's parts can also pose as a plain card, with just eight ports. */
    struct uart_description description = {
        .address = bar.address + (serial.offset < bar.size ? serial.offset : 0),
        .in_memory = !bar.is_port,
        .stride = serial.stride,
        .wide = serial.stride == WIDE_STRIDE,
        .clock = serial.clock,
    };
    return answers(setup, description, "PCI", found);
}

static bool search_pci_for(bool lpss, const struct link_setup_message *setup,
                           struct found_uart *found)
{
    struct pci_serial serial;

    for (struct pci_function function = {0}; pci_find_next(&function); function.place++) {
        if (pci_serial_describe(&function, &serial) && serial.is_lpss == lpss &&
            answers_on_pci(setup, &function, serial, found))
            return true;
    }
    return false;
}

static void list_candidates(void)
{
    for (struct pci_function function = {0}; pci_find_next(&function); function.place++) {
        if (function.class >> 8 == PCI_BASE_CLASS_COMMUNICATION)
            screen_alarm("PCI device %04x:%04x at %02x:%02x.%u, of class %04x, may hold a UART.",
                         function.vendor, function.device, function.place >> 8,
                         (u32)bit_field(function.place, 7, 3), (u32)bit_field(function.place, 2, 0),
                         function.class);
    }
}

/* Cards go first: the chipset's own UARTs answer even where no connector is wired to them. */
static bool search_pci(const struct link_setup_message *setup, struct found_uart *found)
{
    if (search_pci_for(false, setup, found) || search_pci_for(true, setup, found))
        return true;
    list_candidates();
    return false;
}

bool uart_search(const struct link_setup_message *setup, struct found_uart *found)
{
    struct pci_bar named = {setup->uart_address, WIDE_SIZE, setup->uart_place == UART_AT_PORT};

    switch (setup->uart_place) {
    case UART_AT_PORT:
    case UART_IN_MEMORY:
        return answers_at(setup, named, "--uart", found);
    case UART_ON_PCI:
        return search_pci(setup, found);
    default:
        return search_acpi(setup, found) || search_legacy_ports(setup, found) ||
               search_pci(setup, found);
    }
}
