/* Finding the UART, wherever the machine has it. */
#pragma once

#include "drivers/acpi_serial.h"
#include "drivers/uart16550.h"
#include "lib/link/messages.h"

struct found_uart {
    struct uart uart;
    struct uart_description description;
    const char *source; /* what led to it */
};

bool uart_search(const struct link_setup_message *setup, struct found_uart *found);
