/* Reads .eh_frame and .debug_frame. */
#pragma once

#include <elfutils/libdw.h>

#include "host/elf/cfi/builder.h"

struct cfi_section {
    struct bytes bytes;
    u64 address;
    bool is_compressed;
};

/* One FDE. */
struct cfi_function {
    u64 address, size;
    const Dwarf_CIE *cie;
    struct bytes instructions;
};

typedef void cfi_visitor(void *context, const struct cfi_function *function);

void cfi_each_function(Elf *elf, struct cfi_section section, bool is_eh_frame, cfi_visitor *visit,
                       void *context);

void cfi_add_eh_frame(struct cfi_builder *builder, Elf *elf, struct cfi_section section);
void cfi_add_debug_frame(struct cfi_builder *builder, Elf *elf, struct cfi_section section);

/* The address of .eh_frame that an .eh_frame_hdr gives, or 0. */
u64 cfi_eh_frame_address(struct cfi_section header);
