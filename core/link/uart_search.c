#include "core/link/uart_search.h"

#include "core/memory/kernel_map.h"
#include "drivers/pci.h"

#define PCI_CLASS_SERIAL 0x0700
#define WIDE_STRIDE      4
#define WIDE_SIZE        (WIDE_STRIDE * UART_REGISTER_COUNT)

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

static bool search_pci(const struct link_setup_message *setup, struct found_uart *found)
{
    for (struct pci_function function = {0}; pci_find_next(&function); function.place++) {
        if (function.class != PCI_CLASS_SERIAL)
            continue;

        struct pci_bar bar = pci_enable_bar(&function, 0);
        if (bar.address && answers_at(setup, bar, "PCI", found))
            return true;
    }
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
