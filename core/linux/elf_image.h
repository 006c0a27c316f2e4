/* Reads what loading an ELF file takes. It trusts nothing, and touches no machine state. */
#pragma once

#include "lib/types.h"

#define ELF_MAX_SEGMENTS 32

/* False if the file is too short. */
typedef bool elf_reader(const void *file, u64 offset, void *to, size_t size);

struct elf_segment {
    u64 address, size;
    u64 offset, file_size;
    u8 access; /* MAPPING_READ, _WRITE and _EXECUTE */
};

/* Addresses are as linked. */
struct elf_image {
    bool is_relocatable, wants_executable_stack;
    u64 entry;
    u64 start, end, alignment; /* of all segments, in whole pages */
    u64 headers_address, header_count;
    u64 interpreter_offset, interpreter_size; /* the size is 0 without one, and includes the NUL */
    size_t segment_count;
    struct elf_segment segments[ELF_MAX_SEGMENTS];
};

/* NULL, or why the file cannot be run: words that follow its name. */
const char *elf_image_read(struct elf_image *image, elf_reader *read, const void *file, u64 size);
