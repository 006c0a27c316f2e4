/* What a trace keeps of an object so that it can be annotated after a rebuild. */
#pragma once

#include "host/trace/object.h"

/*
 * Fills `needed->listing`. With `has_all_code`, `needed` has the segments' bytes and every line
 * already. Else this adds the code and lines of each function in a stack or in `ran`.
 */
void excerpts_add(struct object_tables *needed, struct object *object, const symbol_table *ran,
                  bool has_all_code);
