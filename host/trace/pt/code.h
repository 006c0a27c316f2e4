/* The code that was mapped at each moment of the run, in the form that libipt reads. */
#pragma once

#include "host/trace/pt/chunks.h"

struct code_range {
    u64 start, size;
    struct object *object;
    u64 object_address; /* of `start` */
    const u8 *bytes;
    u8 *instruction_sizes; /* by offset; 0 until known */
    int section;           /* libipt's number for it in `sections`, if it is a file's */
};

static inline bool code_is_from_file(const struct code_range *range)
{
    return range && range->section;
}

/* Equal for the same code at the same address, in whichever image. Never 0. */
static inline u64 code_range_id(const struct code_range *range)
{
    return code_is_from_file(range) ? (u64)range->section : (uintptr_t)range;
}

/* It never changes, so any thread may read it; and it lasts as long as its library. */
struct code_image {
    ARRAY(struct code_range) ranges; /* sorted */
    struct pt_image_section_cache *sections;

    /* The code that jitdumps hold, or NULL; and the moment of theirs that this is. */
    const struct load_history *loads;
    u64 time;
    const struct code_image *files; /* the same without that code, which never hides a file's */
};

const struct code_range *code_range_at(const struct code_image *image, u64 address);

struct pt_image;

/* Gives a decoder all the code. */
void code_image_lend(const struct code_image *image, struct pt_image *to);

/* NULL where the address has no code, or no symbol. */
const struct symbol *code_symbol_at(const struct code_range *range, u64 address);

/* The rest is for one thread. */
struct code_library;

NEVER_NULL struct code_library *code_library_new(struct trace *trace);
void code_library_free(struct code_library *library);

/* The same pointer for the same code, in whichever space. A NULL space has only the kernel's. */
NEVER_NULL const struct code_image *code_image_at(struct code_library *library,
                                                  const struct space *space, u64 time);

/*
 * The same with the code that jitdumps hold. If the trace has gained any since the last call, no
 * other thread may be reading an image.
 */
NEVER_NULL const struct code_image *code_image_of_chunk(struct code_library *library,
                                                        const struct pt_chunk *chunk);

/* In bytes; 1 for what is no instruction. */
unsigned code_instruction_size(const struct code_range *range, u64 address);
