/* What a decoder is asked about a chunk, and what it answers. */
#pragma once

#include "host/trace/pt/chunks.h"
#include "host/trace/pt/code.h"

enum step_kind {
    /* How the last of its instructions ends. The next step starts where that leads. */
    STEP_FLOWS_ON,
    STEP_CONDITIONAL,
    STEP_JUMP,
    STEP_CALL,
    STEP_RETURN,
    STEP_FAR, /* into or out of the kernel */

    /* These have no instructions. */
    STEP_ENTERED,     /* tracing goes on at `first` */
    STEP_INTERRUPTED, /* before the instruction at `first` */
    STEP_LEFT,        /* for code that is not traced */
    STEP_OVERFLOW,
    STEP_ERROR, /* near `first`; `last` is libipt's code for it */
};

/* Instructions in a row, unless the step is merged; and then they lie in one function. */
struct step {
    u64 first, last;
    u64 time; /* at its end */
    u32 count;
    u8 kind;      /* enum step_kind */
    u8 last_size; /* in bytes; 0 if that is unknown */
};

typedef ARRAY(struct step) step_list;

#define MOST_MERGED (UINT32_MAX / 2) /* no more instructions join a step that has more */

/* Instructions in a row, and how often they ran. Tallies add up, and their blocks may overlap. */
struct block_tally {
    u64 first;
    u32 count;
    u32 thread;
    u64 runs;
    u64 taken; /* how often the last, a conditional branch, jumped */
    u16 cpu;
    u64 time; /* some moment of the thread's, in the same address space */
    const struct code_image *image;
};

typedef ARRAY(struct block_tally) tally_list;

struct flow_request {
    struct pt_chunk chunk;
    const struct code_image *image;
    struct pt_setup_message setup;
    const struct cpuid_table *cpuid; /* the traced CPU's, or NULL */
    bool merges;                     /* branches within a function are of no interest */
    bool tallies;                    /* they are wanted */
};

struct flow_result {
    step_list steps;
    tally_list tallies;
};

/* Without its block. */
static inline struct block_tally empty_tally(const struct flow_request *request)
{
    return (struct block_tally){.thread = request->chunk.thread,
                                .cpu = request->chunk.cpu,
                                .time = request->chunk.time,
                                .image = request->image};
}
