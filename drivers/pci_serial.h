/* Where PCI serial devices keep their first UART, and how it is clocked. */
#pragma once

#include "drivers/pci.h"

#define LPSS_REGISTERS_SIZE 0x300

/* All zeros for the usual card: a PC's UART at the start of BAR 0. */
struct pci_serial {
    u32 offset; /* in BAR 0 */
    u32 clock;  /* Hz */
    u8 stride;
    bool is_lpss; /* in an Intel chipset; `clock` holds only if lpss_start() says so */
};

/* False if the function is neither of a serial class nor known to have a UART. */
bool pci_serial_describe(const struct pci_function *function, struct pci_serial *serial);

/* Starts the UART, unless it is running. False if the firmware has divided its clock. */
bool lpss_start(volatile u8 *registers);
