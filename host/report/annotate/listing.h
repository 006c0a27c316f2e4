/* One function's instructions, each with its text, its source lines and its figures. */
#pragma once

#include "host/elf/disassembly.h"
#include "host/report/annotate/source_texts.h"
#include "host/report/annotate/subjects.h"
#include "host/report/phrases.h"

/* A source line, as it was reached through inlined calls. Equal ones are one. */
struct listed_line {
    u32 id;                           /* dense, from 0; a caller's is lower */
    u32 depth;                        /* 0 in the real function */
    const struct listed_line *caller; /* NULL in the real function */
    const char *inlined;              /* the function that it is in; "" for the real one */
    const struct source_text *file;   /* NULL where unknown */
    u32 number;
};

struct listed_instruction {
    u64 address;
    struct object *object;
    struct instruction decoded;
    const char *text;               /* NULL where the trace lacks the code */
    const char *refers_to;          /* a variable or another function; or NULL */
    const struct listed_line *line; /* NULL where unknown */
    struct cost cost;
    u64 taken;
    const struct loads *loads;          /* or NULL */
    const struct branch_figure *branch; /* or NULL */
};

struct listing {
    const struct figures *figures;
    const struct subject *subject;
    struct source_texts *texts;

    ARRAY(struct listed_instruction) instructions; /* by object and address */
    ARRAY(const struct listed_line *) lines;       /* by id */
    ARRAY(const struct source_text *) files;
    struct loads loads; /* of all its instructions */
    struct pool pool;
};

/* Set the first three members, which must outlive it. */
void listing_make(struct listing *listing);
void listing_release(struct listing *listing);

/* What a reader must know of missing code, missing lines and the state of the source files. */
sentences listing_notes(struct listing *listing);

/* The index of the instruction that the one at `index` jumps to; SIZE_MAX if none of these. */
size_t listing_target(const struct listing *listing, size_t index);

/* "12.50%". Only a branch that always went one way gets "0%" or "100%". */
const char *phrase_for_taken(struct pool *pool, u64 taken, u64 count);

/* "remote DRAM 75%, L1 25%", down to 1%. */
const char *phrase_for_data_sources(struct pool *pool, const struct loads *loads);

/* Whether `taken` means anything. */
static inline bool has_taken_share(const struct listing *listing,
                                   const struct listed_instruction *instruction)
{
    return listing->figures->knows_branches && instruction->decoded.flow == FLOW_CONDITIONAL;
}

/* For any but the first: other code lies between it and the one before. */
static inline bool is_after_gap(const struct listed_instruction *instruction)
{
    return instruction[-1].object != instruction->object ||
           instruction[-1].address + instruction[-1].decoded.size < instruction->address;
}
