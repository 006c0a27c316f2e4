/* The variables of the program and of its libraries, where they were loaded. */
#pragma once

#include "host/trace/data_object.h"
#include "host/trace/trace.h"

struct loaded_file {
    const struct mapping *code;
    u64 bias;
};

struct globals {
    struct trace *trace; /* owns the objects */
    ARRAY(struct loaded_file) files;
    struct map known;
};

struct globals globals_of(struct trace *trace);

/* Where no symbol covers the address, the whole segment stands in. NULL outside every segment. */
const struct data_object *globals_find(struct globals *globals, u64 address, u64 time);

/* If `memory` starts in a file's .bss, gives that part as if the file went on so far. */
bool globals_bss_in(const struct globals *globals, const struct mapping *memory,
                    struct mapping *bss);

void globals_release(struct globals *globals);
