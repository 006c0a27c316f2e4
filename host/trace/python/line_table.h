/* A code object's co_linetable, in the form that CPython has had since 3.11. */
#pragma once

#include "lib/types.h"

/* The line of the instruction with this index; 0 if it has none, or the table ends before it. */
u32 python_line_at(struct bytes table, u32 first_line, u64 instruction);
