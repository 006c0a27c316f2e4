/* Finds the first frames of stacks that a program makes for its coroutines. */
#pragma once

#include "host/elf/cfi/builder.h"

/* Call it once the file's own rules are in. */
void cfi_add_context_starts(struct cfi_builder *builder);
