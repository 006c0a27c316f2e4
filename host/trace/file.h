/* The frames of a trace file, read through a small window. The file may still be growing. */
#pragma once

#include "host/util/hash.h"
#include "host/util/memory.h"
#include "lib/wire/frame.h"

/* A frame of the host's that an earlier reader must not pass over has this version. */
#define FENCE_VERSION 2

/* What each read of the first pass gave, so that later ones see the same frames or fail. */
typedef ARRAY(struct trace_block {
    size_t size;
    struct content_hash hash;
}) trace_blocks;

struct trace_file {
    const char *path;
    int descriptor;
    u64 size;     /* when the pass began */
    u64 offset;   /* of the next byte to read */
    bool growing; /* an unfinished frame at the end is waited for, not passed over */
    trace_blocks *blocks;
    bool is_first_pass;
    size_t next_block;
    struct bytes unread;
    u8 window[16 * FRAME_MAX_SIZE];
};

/* It can be read at any offset: "-" and pipes are first copied to a temporary file. */
int trace_file_descriptor(const char *path);

/* Fails with a message if the file is no trace. */
void trace_file_check(const char *path, int descriptor);

/* The mark is a lock, so it lasts until the writer closes the file or dies. */
void trace_file_mark_as_growing(int descriptor);
bool trace_file_is_growing(int descriptor);

/*
 * A reader from before there were processes would name each one's addresses by the others'
 * mappings. It refuses a file that holds this frame. Writes FRAME_OVERHEAD bytes.
 */
void trace_file_seal_fence(u32 run, u8 *out);

/* Starts at the first frame. The pass that finds `blocks` empty fills it. The caller frees it. */
NEVER_NULL struct trace_file *trace_file_begin(const char *path, int descriptor,
                                               trace_blocks *blocks);

/*
 * False at the end; call it again once the file has grown. The frame is valid until the next call.
 * Fails with a message at a frame of a newer format, and where an earlier pass read other bytes.
 */
bool trace_file_next(struct trace_file *file, struct frame *frame);

/* Where the frame begins that it has just given. */
static inline u64 trace_file_offset_of(const struct trace_file *file, const struct frame *frame)
{
    return file->offset - file->unread.size - FRAME_OVERHEAD - frame->payload.size;
}

/* Forward, to such an offset from the first pass. */
void trace_file_skip_to(struct trace_file *file, u64 offset);
