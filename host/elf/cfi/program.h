/* Runs the DWARF call frame instructions of one function. */
#pragma once

#include <elfutils/libdw.h>

#include "host/elf/cfi/builder.h"

/* Adds the function at `address`. From an instruction that is unknown or damaged on, it has no
 * rule. */
void cfi_run_program(struct cfi_builder *builder, const Dwarf_CIE *cie, struct bytes instructions,
                     u64 address, u64 size);
