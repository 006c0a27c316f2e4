/* Recognises the few shapes of DWARF expression that compilers and assembly authors write. */
#pragma once

#include "lib/unwind/table.h"

#define PLT_ENTRY_SIZE 16

/* What the expression computes, or a value based on UNWIND_NOTHING if no rule can say it. */
struct unwind_value cfi_expression_value(struct bytes expression);

/*
 * A lazy PLT's CFA is rsp + 8, and 8 more after the push in each entry. For that expression, gives
 * the offset in an entry where the push has been done; for any other, 0.
 */
unsigned cfi_expression_plt_push_end(struct bytes expression);
