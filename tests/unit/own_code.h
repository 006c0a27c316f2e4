/* The test process as the kernel would describe it to the unwinder. */
#pragma once

#include "host/util/memory.h"
#include "lib/unwind/unwind.h"

struct buffer file_content(const char *path);

/* The unwinder of the main thread. It reads copies of pages: ask for it again before each walk. */
struct unwinder *own_unwinder(void);
