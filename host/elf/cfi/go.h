/*
 * Reads the function table of Go 1.18 and later. Unlike .debug_frame it survives stripping, and it
 * says which functions begin a goroutine and which switch stacks.
 */
#pragma once

#include "host/elf/cfi/builder.h"

void cfi_add_go_functions(struct cfi_builder *builder, struct bytes pclntab, u64 text_address);
