/* The variables of programs and libraries, where they were loaded. Each space has its own. */
#pragma once

#include "host/trace/data_object.h"
#include "host/trace/trace.h"

struct globals {
    struct trace *trace; /* owns the objects */
    struct map files;    /* by the space that loaded them */
    struct map known;
};

struct globals globals_of(struct trace *trace);

/* Where no symbol covers the address, the whole segment stands in. NULL outside every segment. */
struct data_object *globals_find(struct globals *globals, const struct space *space, u64 address,
                                 u64 time);

/* If `memory` starts in a file's .bss, gives that part as if the file went on so far. */
bool globals_bss_in(const struct globals *globals, const struct mapping *memory,
                    struct mapping *bss);

void globals_release(struct globals *globals);
