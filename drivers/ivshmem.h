/* QEMU's ivshmem device: a file of the host as PCI memory. */
#pragma once

#include "drivers/pci.h"

/* The memory of the first such device. Its address is 0 if there is none. */
struct pci_bar ivshmem_find(void);
