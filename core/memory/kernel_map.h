/* The kernel's half of the address space. */
#pragma once

#include "lib/boot_info.h"

enum caching {
    CACHE_NORMAL,
    CACHE_WRITE_COMBINE,
    CACHE_NONE,
};

/* Until kernel_map_init(), the loader's tables serve. */
void kernel_map_adopt(const struct boot_info *boot);

/*
 * Builds the page tables, with the kernel and all RAM in them, and loads them on this CPU. The
 * devices' entry in the root exists from here on, so a copy of the root sees later devices too.
 */
void kernel_map_init(const struct boot_info *boot);

/* On each other CPU. */
void kernel_map_load(void);

/* Of the tables that have no program in them. */
u64 kernel_map_cr3(void);

/*
 * Maps a device's or the firmware's memory for good, however high it lies. Pages that are mapped
 * already keep their caching. NULL if the address is 0 or the range is impossible.
 */
void *kernel_map_physical(u64 address, u64 size, enum caching caching);
