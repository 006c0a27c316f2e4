#include "host/link/sorter.h"

#include <stdlib.h>
#include <string.h>

/* Past this, a missing frame is no longer waited for. */
#define MAX_HELD_SIZE (64 * MIB)

static size_t cost_of(const struct frame *frame)
{
    return sizeof(struct held_frame) + frame->payload.size;
}

static bool precedes(const void *earlier, const void *later)
{
    const struct held_frame *a = earlier, *b = later;

    return a->epoch != b->epoch ? a->epoch < b->epoch : a->frame.sequence < b->frame.sequence;
}

void sorter_add(struct sorter *sorter, const struct frame *frame, u64 now)
{
    if (frame->run != sorter->newest_run)
        sorter->newest_epoch++;
    sorter->newest_run = frame->run;
    sorter->held_size += cost_of(frame);

    struct held_frame *held = xcalloc(1, cost_of(frame));
    *held = (struct held_frame){sorter->newest_epoch, now, *frame};
    held->frame.payload.data = memcpy(held->payload, frame->payload.data, frame->payload.size);
    heap_add(&sorter->heap, held, precedes);
}

const struct held_frame *sorter_first(const struct sorter *sorter)
{
    return sorter->heap.count ? sorter->heap.items[0] : NULL;
}

static void remove_first(struct sorter *sorter)
{
    free(sorter->lent);
    sorter->lent = heap_take(&sorter->heap, precedes);
    sorter->held_size -= cost_of(&sorter->lent->frame);
}

bool sorter_take(struct sorter *sorter, bool skips_gap, struct frame *frame)
{
    for (const struct held_frame *first; (first = sorter_first(sorter));) {
        if (first->epoch != sorter->epoch) {
            sorter->epoch = first->epoch;
            sorter->next = 0;
        }
        *frame = first->frame;
        if (frame->sequence > sorter->next && !skips_gap && first->epoch == sorter->newest_epoch &&
            sorter->held_size <= MAX_HELD_SIZE)
            return false;
        remove_first(sorter);
        if (frame->sequence >= sorter->next) {
            sorter->next = (u64)frame->sequence + 1;
            return true;
        }
    }
    return false;
}

void sorter_free(struct sorter *sorter)
{
    for (size_t i = 0; i < sorter->heap.count; i++)
        free(sorter->heap.items[i]);
    free(sorter->heap.items);
    free(sorter->lent);
}
