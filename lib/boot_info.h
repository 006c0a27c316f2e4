/* All that the loader tells the kernel, and the address space that it hands over. */
#pragma once

#include "lib/types.h"

#define DIRECT_MAP_BASE 0xffff800000000000
#define KERNEL_BASE     0xffffffff80000000 /* as in linker.ld */
#define BOOT_MAX_RANGES 512

enum boot_memory_kind {
    BOOT_MEMORY_FREE,
    BOOT_MEMORY_LOADER, /* the kernel, the job, this structure and the first page tables */
    BOOT_MEMORY_RESERVED,
};

struct boot_range {
    u64 start, end;
    enum boot_memory_kind kind;
};

/* The address is 0 where there is no screen that is plain memory. */
struct boot_screen {
    u64 address;
    u32 width, height, pixels_per_line;
    u32 pixel_size;       /* 1 to 4 bytes */
    u32 red, green, blue; /* the bits of each in a pixel */
};

/* All zeros unless the traces go to the stick, for which the firmware's boot services are kept. */
struct boot_stick {
    u64 append;              /* the loader's bool (u64 size), which needs `page_root` in CR3 */
    u64 buffer, buffer_size; /* what it appends to the file */
    u64 room;                /* on the stick */
    u32 number;              /* of the file */
};

/* Addresses are physical. */
struct boot_info {
    u64 kernel;
    u64 page_root;   /* below 4 GiB; maps RAM in place and at DIRECT_MAP_BASE, and the kernel */
    u64 mapped_size; /* how much of physical memory that is, ACPI's tables included */
    u64 trampoline;  /* a page below 1 MiB in which other CPUs can start, or 0 */
    u64 acpi_root;   /* the RSDP, or 0 */
    u64 power_off;   /* a function of the loader's, which needs `page_root` in CR3 */
    u64 job, job_size;
    u64 wall_time;                                               /* ns since 1970, or 0 */
    u64 firmware_map, firmware_map_size, firmware_map_item_size; /* as UEFI gave it; only sent on */
    struct boot_screen screen;
    struct boot_stick stick;
    size_t range_count;
    struct boot_range ranges[BOOT_MAX_RANGES]; /* ascending */
};

/* The first bytes of the kernel's image. */
struct kernel_header {
    u64 entry; /* takes the boot_info, by its direct-map address, in rdi */
    u64 end;   /* of its zeroed data */
};
