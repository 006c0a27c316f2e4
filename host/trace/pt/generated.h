/* The code that jitdumps hold, as it stood while a chunk ran. For code.c alone. */
#pragma once

#include "host/trace/pt/code.h"

/* Set the trace, and zero the rest. */
struct generated_code {
    struct trace *trace;
    struct map plans;  /* by space */
    struct map ranges; /* by struct jit_code */
    struct map images; /* by the image of the files, and a version of the rest */
};

/* `files` itself where there is no such code. */
NEVER_NULL const struct code_image *generated_code_add(struct generated_code *generated,
                                                       const struct code_image *files,
                                                       const struct pt_chunk *chunk);

void generated_code_release(struct generated_code *generated);
