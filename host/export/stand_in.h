/* An ELF file made from what a trace holds of an object, for tools that read only ELF files. */
#pragma once

#include "host/trace/object.h"

/* It has the build id, the segments, the symbols and any code. False if it cannot be written. */
bool stand_in_write(int descriptor, struct object *object);
