/* The firmware's memory map, and the end of its boot services. */
#pragma once

#include <efi.h>

#include "lib/boot_info.h"

struct memory_map {
    u8 *descriptors;
    UINTN capacity, size, descriptor_size, key;
    bool firmware_stays; /* so that its boot services' memory is not free */
};

/* Reads the map into a buffer with room for it to grow. */
bool memory_map_open(EFI_BOOT_SERVICES *services, struct memory_map *map);

/* The end of the highest RAM or ACPI range. */
u64 memory_map_top(const struct memory_map *map);

/* How much is free. */
u64 memory_map_free_size(const struct memory_map *map);

/* Afterwards the firmware may not be called, whether this worked or not. */
bool memory_map_leave_firmware(EFI_BOOT_SERVICES *services, EFI_HANDLE image,
                               struct memory_map *map);

/* Sorts and merges the map into `boot`, and finds it a trampoline page if it has none. */
void memory_map_convert(const struct memory_map *map, struct boot_info *boot);

/* In place of the last two: allocates the free memory, but for some that the firmware will need. */
bool memory_map_share_with_firmware(EFI_BOOT_SERVICES *services, struct memory_map *map,
                                    struct boot_info *boot);
