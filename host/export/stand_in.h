/* An ELF file made from what a trace holds of an object, for tools that read only ELF files. */
#pragma once

#include <stdio.h>

#include "host/trace/object.h"

/* It has the build id, the segments, the symbols and any code. `out` must be able to seek. */
void stand_in_write(FILE *out, struct object *object);
