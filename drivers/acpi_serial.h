/* The 16550 UARTs that the firmware describes, in its SPCR and DBG2 tables. */
#pragma once

#include "drivers/acpi.h"

/* What is not known is 0. */
struct uart_description {
    u64 address;
    bool in_memory;
    bool wide; /* takes only 32-bit accesses */
    u8 stride;
    u8 isa_irq;
    u64 clock;
    u64 baud; /* at which the firmware runs it */
};

/* Each is false if the table describes no 16550. */
bool spcr_uart(struct bytes spcr, struct uart_description *uart);
bool dbg2_uart(struct bytes dbg2, struct uart_description *uart);
