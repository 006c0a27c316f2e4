#include "host/trace/sequence.h"

#include <string.h>

/* The first gap that ends after `number`. */
static size_t gap_after(const struct sequence *sequence, u64 number)
{
    size_t low = 0, high = sequence->gaps.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (sequence->gaps.items[middle].end <= number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool fill_gap(struct sequence *sequence, u64 number)
{
    size_t index = gap_after(sequence, number), count = sequence->gaps.count;

    if (index == count || sequence->gaps.items[index].first > number)
        return false;
    if (sequence->gaps.items[index].first < number) {
        (void)array_push(&sequence->gaps);

        struct sequence_gap *gap = &sequence->gaps.items[index++];
        memmove(gap + 1, gap, (count + 1 - index) * sizeof(*gap));
        gap->end = number;
    }
    sequence->gaps.items[index].first = number + 1;
    sequence->missing--;
    return true;
}

bool sequence_accept(struct sequence *sequence, u32 number)
{
    if (number < sequence->next)
        return fill_gap(sequence, number);
    if (number > sequence->next) {
        *array_push(&sequence->gaps) = (struct sequence_gap){sequence->next, number};
        sequence->missing += number - sequence->next;
    }
    sequence->next = (u64)number + 1;
    return true;
}
