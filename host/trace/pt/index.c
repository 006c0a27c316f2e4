#include "host/trace/pt/index.h"

#include "host/trace/pt/packets.h"

/* It is sure to hold a chunk's end, so the window's chunks are those of a whole pass. */
#define MARGIN (2 * PT_CHUNK_SIZE)

/* To skip less, or anything of a small trace, is not worth the loss of callers. */
#define CHEAP_TO_DECODE (256 * KIB)
#define SMALL_TRACE     (4 * MIB)

/* One owner's pieces. */
typedef ARRAY(struct indexed_piece *) piece_list;

void pt_index_add(struct trace *trace, const struct frame *frame, u64 offset)
{
    struct pt_data_message piece;

    if (!pt_piece_of(frame, &piece))
        return;
    if (!trace->pt_index)
        trace->pt_index = xcalloc(1, sizeof(*trace->pt_index));

    struct pt_chunk slice = {
        .thread = (u32)piece.thread, .cpu = (u16)piece.cpu, .time = piece.time};
    u64 time = piece.time;
    bool has_sync = !piece.offset || pt_first_psb_time(piece.data, &time);

    *array_push(&trace->pt_index->pieces) =
        (struct indexed_piece){.offset = offset,
                               .owner = pt_chunk_owner(&slice),
                               .sync_time = pt_full_time(&slice, time),
                               .size = (u16)piece.data.size,
                               .has_sync = has_sync,
                               .begins_slice = !piece.offset};
}

void pt_index_free(struct pt_index *index)
{
    if (index)
        free(index->pieces.items);
    free(index);
}

/* The first that can be decoded from `ns` or later; the count if there is none. */
static size_t first_sync_since(const struct trace *trace, const piece_list *list, u64 ns)
{
    size_t at = 0;

    while (at < list->count &&
           (!list->items[at]->has_sync || trace_ns(trace, list->items[at]->sync_time) < ns))
        at++;
    return at;
}

static size_t first_needed(const struct trace *trace, const piece_list *list, u64 from)
{
    const struct trace_thread *thread = trace_thread(trace, list->items[0]->owner);
    size_t at = first_sync_since(trace, list, from);
    u64 margin = 0;

    if (at == list->count && thread && thread->exited && trace_ns(trace, thread->exited) < from)
        return at;
    for (bool is_early = false; at;) {
        const struct indexed_piece *piece = list->items[--at];

        if (piece->has_sync && margin >= MARGIN)
            break;
        is_early |= piece->has_sync;
        margin += is_early ? piece->size : 0;
    }
    return at;
}

static size_t end_of_needed(const struct trace *trace, const piece_list *list, u64 until)
{
    size_t at = first_sync_since(trace, list, until);

    if (!at)
        return 0;
    for (u64 margin = 0; at < list->count; margin += list->items[at++]->size) {
        bool ends_slice = at + 1 == list->count || list->items[at + 1]->begins_slice;

        if (ends_slice || (list->items[at]->has_sync && margin >= MARGIN))
            return at + 1;
    }
    return at;
}

static u64 size_before(const piece_list *list, size_t end)
{
    u64 size = 0;

    while (end--)
        size += list->items[end]->size;
    return size;
}

/* A thread is followed from its start, if that takes no more bytes than are left in `allowance`. */
static void choose_among(struct trace *trace, const piece_list *list, u64 *allowance)
{
    struct pt_index *index = trace->pt_index;
    size_t first = first_needed(trace, list, index->from);
    size_t end = end_of_needed(trace, list, index->until);
    u64 skipped = size_before(list, first);

    if (first < end && skipped <= *allowance) {
        *allowance -= skipped;
        first = 0;
    }
    index->skips_any |= first || end < list->count;
    index->joins_midway |= first && first < end;
    for (size_t i = 0; i < list->count; i++) {
        struct indexed_piece *piece = list->items[i];

        piece->is_skipped = i < first || i >= end;
        piece->skips_before = i && i == first;
        piece->skips_after = i + 1 == end && end < list->count;
    }
}

void pt_choose_time(struct trace *trace, u64 from, u64 until, bool needs_callers)
{
    struct pt_index *index = trace->pt_index;
    struct map lists = {0};
    u64 size = 0;

    if (!index)
        return;
    *index = (struct pt_index){.pieces = index->pieces, .from = from, .until = until};
    for (size_t i = 0; i < index->pieces.count; i++) {
        piece_list *list = map_block(&lists, index->pieces.items[i].owner, 0, sizeof(*list));

        *array_push(list) = &index->pieces.items[i];
        size += index->pieces.items[i].size;
    }

    u64 allowance = needs_callers || size <= SMALL_TRACE ? UINT64_MAX : CHEAP_TO_DECODE;

    for (size_t i = 0; i < lists.capacity; i++) {
        if (lists.entries[i].value.pointer)
            choose_among(trace, lists.entries[i].value.pointer, &allowance);
    }
    map_release_arrays(&lists);
}
