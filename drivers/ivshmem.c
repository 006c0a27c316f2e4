#include "drivers/ivshmem.h"

#define IVSHMEM_VENDOR     0x1af4
#define IVSHMEM_DEVICE     0x1110
#define IVSHMEM_MEMORY_BAR 2

struct pci_bar ivshmem_find(void)
{
    for (struct pci_function function = {0}; pci_find_next(&function); function.place++)
        if (function.vendor == IVSHMEM_VENDOR && function.device == IVSHMEM_DEVICE)
            return pci_enable_bar(&function, IVSHMEM_MEMORY_BAR);
    return (struct pci_bar){0};
}
