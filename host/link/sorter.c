#include "host/link/sorter.h"

#include <stdlib.h>

/* Past this, a missing frame is no longer waited for. */
#define MAX_HELD_SIZE (64 * MIB)

static size_t cost_of(const struct frame *frame)
{
    return sizeof(struct held_frame) + frame->payload.size;
}

static bool precedes(const struct held_frame *a, const struct held_frame *b)
{
    return a->epoch != b->epoch ? a->epoch < b->epoch : a->frame.sequence < b->frame.sequence;
}

void sorter_add(struct sorter *sorter, const struct frame *frame, u64 now)
{
    if (frame->run != sorter->newest_run)
        sorter->newest_epoch++;
    sorter->newest_run = frame->run;
    sorter->held_size += cost_of(frame);

    struct held_frame held = {sorter->newest_epoch, now, *frame};
    held.frame.payload.data = (u8 *)text_of_bytes(frame->payload);

    size_t place = sorter->heap.count;
    (void)array_push(&sorter->heap);
    for (; place && precedes(&held, &sorter->heap.items[(place - 1) / 2]); place = (place - 1) / 2)
        sorter->heap.items[place] = sorter->heap.items[(place - 1) / 2];
    sorter->heap.items[place] = held;
}

const struct held_frame *sorter_first(const struct sorter *sorter)
{
    return sorter->heap.count ? sorter->heap.items : NULL;
}

static void remove_first(struct sorter *sorter)
{
    struct held_frame *heap = sorter->heap.items;
    struct held_frame last = heap[--sorter->heap.count];
    size_t place = 0;

    free(sorter->lent); /* NOLINT(clang-analyzer-unix.Malloc): no payload is in the heap twice */
    sorter->lent = (void *)heap[0].frame.payload.data;
    sorter->held_size -= cost_of(&heap[0].frame);
    for (size_t child = 1; child < sorter->heap.count; place = child, child = 2 * place + 1) {
        if (child + 1 < sorter->heap.count && precedes(&heap[child + 1], &heap[child]))
            child++;
        if (!precedes(&heap[child], &last))
            break;
        heap[place] = heap[child];
    }
    heap[place] = last;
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
        free((void *)sorter->heap.items[i].frame.payload.data);
    free(sorter->heap.items);
    free(sorter->lent);
}
