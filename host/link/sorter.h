/* Puts overheard frames in order and drops repeats. A log may hold resent frames and many runs. */
#pragma once

#include "host/util/heap.h"
#include "lib/wire/frame.h"

struct held_frame {
    u64 epoch; /* counts the changes of run before it */
    u64 arrived_at;
    struct frame frame;
    u8 payload[];
};

/* A zeroed one is empty. */
struct sorter {
    pointer_heap heap;
    size_t held_size;
    u64 newest_epoch, epoch;
    u32 newest_run;
    u64 next;
    struct held_frame *lent;
};

void sorter_add(struct sorter *sorter, const struct frame *frame, u64 now);

/* The frame that is waiting behind a gap once sorter_take() has said false, or NULL. */
const struct held_frame *sorter_first(const struct sorter *sorter);

/* The next frame, valid until the next take. With `skips_gap`, it need not follow the last. */
bool sorter_take(struct sorter *sorter, bool skips_gap, struct frame *frame);

void sorter_free(struct sorter *sorter);
