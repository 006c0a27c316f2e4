/* PCI functions of segment 0, with the addresses that the firmware gave them. */
#pragma once

#include "lib/types.h"

struct pci_function {
    u32 place; /* bus, device and function, in 16 bits */
    u16 vendor, device;
    u16 class; /* with its subclass */
};

struct pci_bar {
    u64 address; /* 0 if it has none */
    u64 size;
    bool is_port;
};

/* An offset from 0x100 on works only where an AMD processor has been told to pass it. */
u32 pci_config_read(u32 place, u32 offset);
void pci_config_write(u32 place, u32 offset, u32 value);

/* Finds the first function at `function->place` or after it. Step the place to go on. */
bool pci_find_next(struct pci_function *function);

/* Brings the function to full power, with the addresses that it had. May wait 10 ms. */
void pci_wake(const struct pci_function *function);

/* Reads a base address register and has the function answer there. */
struct pci_bar pci_enable_bar(const struct pci_function *function, unsigned index);
