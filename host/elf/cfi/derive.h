/* Works out rules from the instructions, for code that its file gives none: musl, busybox, GMP. */
#pragma once

#include "host/elf/cfi/builder.h"

/* Adds them for the code that no function covers yet. */
void cfi_derive(struct cfi_builder *builder);

/* How many bytes that is, less the padding between functions. */
u64 cfi_uncovered_size(struct cfi_builder *builder);
