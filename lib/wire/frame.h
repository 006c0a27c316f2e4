/* The frame: the one unit of every link, job and trace file. See docs/stream-format.md. */
#pragma once

#include "lib/types.h"

#define FORMAT_VERSION    1
#define FRAME_HEADER_SIZE 16
#define FRAME_OVERHEAD    (FRAME_HEADER_SIZE + 4)
#define FRAME_MAX_PAYLOAD 16384
#define FRAME_MAX_SIZE    (FRAME_OVERHEAD + FRAME_MAX_PAYLOAD)

/* A trace file is these eight bytes, then frames. */
#define TRACE_MAGIC      "BARETRC\n"
#define TRACE_MAGIC_SIZE 8

struct frame {
    u8 version;     /* filled by frame_find(); frame_seal() writes FORMAT_VERSION */
    u8 type;        /* enum message_type */
    bool from_host; /* lets either side ignore a line that echoes */
    u32 run;        /* differs from run to run, so that one log can hold several */
    u32 sequence;   /* from 0 in each run and direction */
    struct bytes payload;
};

/*
 * Writes payload.size + FRAME_OVERHEAD bytes to `out` and returns that size. The payload may
 * already lie at out + FRAME_HEADER_SIZE.
 */
size_t frame_seal(const struct frame *frame, u8 *out);

/* With another version, so that earlier readers refuse it. No link may carry one. */
size_t frame_seal_as(u8 version, const struct frame *frame, u8 *out);

enum frame_search {
    FRAME_FOUND,
    FRAME_NEED_MORE,     /* what is left of the input may be the start of a frame */
    FRAME_NEWER_VERSION, /* a sound frame that this build cannot read; see frame->version */
};

/*
 * Takes the next sound frame from the front of `input`, with any noise before it. The payload
 * points into the input. With `at_end`, no more bytes will come, so a header whose frame is
 * unfinished counts as noise.
 */
enum frame_search frame_find(struct bytes *input, bool at_end, struct frame *frame);
