/*
 * A sink for a slow line: it deflates the content of files, and leaves out those that the kernel
 * holds. lib/link/file_cache.h undoes both.
 */
#pragma once

#include "host/pack/sink.h"
#include "host/util/map.h"
#include "host/util/memory.h"

/* Zero it and set `line`. */
struct file_shrinker {
    struct frame_sink line;
    struct map held; /* by struct held_key */
    u64 files_held, files_sent;

    bool skipping;
    u64 content_left, table_left; /* of the file that is passing */
    struct buffer block;
};

/* Takes the list in a MSG_HELD. */
void file_shrinker_note_held(struct file_shrinker *shrinker, struct bytes keys);

struct frame_sink file_shrinker_sink(struct file_shrinker *shrinker);

void file_shrinker_free(struct file_shrinker *shrinker);
