/* The code that jitdumps hold, as it stood while a chunk ran. For code.c alone. */
#pragma once

#include "host/trace/pt/code.h"

/* Set the trace, and zero the rest. */
struct generated_code {
    struct trace *trace;
    struct map histories; /* by space */
    struct map images;
};

/* `files` itself where there is no such code. */
NEVER_NULL const struct code_image *generated_code_add(struct generated_code *generated,
                                                       const struct code_image *files,
                                                       const struct pt_chunk *chunk);

/* For an image that has `loads`. NULL if they put no code there. */
const struct code_range *generated_range_at(const struct code_image *image, u64 address);

void generated_code_release(struct generated_code *generated);
