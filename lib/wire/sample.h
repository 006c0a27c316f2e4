/* A sample, and its coding against earlier ones in MSG_SAMPLES frames. */
#pragma once

#include "lib/wire/cursor.h"
#include "lib/wire/frame.h"

#define SAMPLE_MAX_KERNEL_DEPTH 32
#define SAMPLE_MAX_USER_DEPTH   1024
#define SAMPLE_MAX_DEPTH        (SAMPLE_MAX_KERNEL_DEPTH + SAMPLE_MAX_USER_DEPTH)
#define SAMPLE_MAX_VALUES       16
#define SAMPLE_MAX_BRANCHES     32

/* Times lose this many low bits: far less than an interrupt takes to arrive. */
#define SAMPLE_TIME_SHIFT 6

/* In a user frame that follows no call: what a signal interrupted, or a planted return address. */
#define FRAME_IS_EXACT BIT(62)

/* Why the walk of a user stack ended. */
enum stack_end {
    STACK_WHOLE,      /* at the entry of the program, the dynamic loader or the thread */
    STACK_CUT,        /* at the depth limit */
    STACK_UNREADABLE, /* at a page that is not present */
    STACK_NO_RULE,    /* at code with no unwind rule that we can follow */
    STACK_BAD_FRAME,  /* at a frame that does not lie above the one before it */
    STACK_NOT_CODE,   /* at a return address outside executable memory */
    STACK_NOT_WALKED, /* --call-graph none, or there is no thread */
    STACK_GUESSED,    /* at the entry, but a step on the way may have skipped a frame */
    STACK_WALK_END_COUNT,
    /* No sample carries this: the host finds that the sampled frame had gone when the NMI came. */
    STACK_MOVED_ON = STACK_WALK_END_COUNT,
    STACK_END_COUNT,
};

/* A taken branch. */
struct branch {
    u64 from, to;
    u16 cycles; /* since the one before it, up to all ones; 0 where unknown */
    bool mispredicted;
};

struct sample {
    u64 time;
    u64 period; /* how much of the event it stands for: ns for a timer */
    u32 thread; /* 0 for none */
    u16 cpu;
    u8 event;
    u8 end; /* enum stack_end */
    u16 depth;
    u8 kernel_depth; /* how many of the frames, from the leaf, are in ring 0 */
    u8 value_count;
    u8 branch_count;
    /* Leaf first. The first of each ring is an exact address; the rest are return addresses. */
    const u64 *frames;
    const u64 *values;             /* raw registers or arguments; the event's kind says which */
    const struct branch *branches; /* newest first */
};

#define CODER_LANES           16
#define CODER_DICTIONARY_SIZE 16383 /* the most that two bytes can name */
#define CODER_HASH_BITS       16

/* The last sample of the CPUs that share this lane. */
struct coder_lane {
    struct sample last;
    u64 interval;
    u64 stack[SAMPLE_MAX_DEPTH]; /* filled from the end, so that the root stays in place */
    u64 values[SAMPLE_MAX_VALUES];
};

/* What both sides remember. A zeroed one is ready for use. */
struct sample_coder {
    struct coder_lane lanes[CODER_LANES];
    u16 cpu;
    u64 last_literal;
    size_t dictionary_size;
    u64 dictionary[CODER_DICTIONARY_SIZE];
};

struct sample_encoder {
    struct sample_coder coder;
    u16 by_hash[1 << CODER_HASH_BITS]; /* guesses at dictionary places, checked before use */
};

struct sample_decoder {
    struct sample_coder coder;
    struct reader in;
    bool in_step;    /* with the encoder: no frame is missing since it last started afresh */
    u8 next_ordinal; /* of sample frames, modulo 128 */
    struct branch branches[SAMPLE_MAX_BRANCHES];
};

/* The most that one sample can take. */
size_t sample_coded_limit(const struct sample *sample);

/* Starts a payload. One that is `afresh` can be read without the frames before it. */
void sample_encoder_begin(struct sample_encoder *encoder, struct writer *out, bool afresh,
                          u8 ordinal);

/* `out` must have room for sample_coded_limit(). */
void sample_encode(struct sample_encoder *encoder, struct writer *out, const struct sample *sample);

/* Starts on a MSG_SAMPLES payload. False if it depends on one that is missing or malformed. */
bool sample_decoder_begin(struct sample_decoder *decoder, struct bytes payload);

/* The next sample, valid until the next call; NULL at the end, or where the rest is malformed. */
const struct sample *sample_decode(struct sample_decoder *decoder);
