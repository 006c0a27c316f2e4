/* A file from `baretrace self-test -o`, as a machine for the kernel's and the loader's decoders. */
#pragma once

#include "host/util/memory.h"
#include "lib/cpuid.h"

/* As UEFI lays it out. */
struct reported_range {
    u32 type;
    u64 start, virtual_start, pages, attributes;
};

struct reported_machine {
    ARRAY(struct cpuid_table) core_kinds;
    ARRAY(struct reported_range) memory_map;
};

/* Also runs acpi_init() on its tables, which last until the next use of firmware_image.h. */
struct reported_machine reported_machine_load(const char *path);
void reported_machine_free(struct reported_machine *machine);
