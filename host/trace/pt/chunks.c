#include "host/trace/pt/chunks.h"

#include "host/trace/follow.h"
#include "host/trace/pt/index.h"
#include "host/trace/pt/packets.h"
#include "host/util/log.h"

#define MOST_UNCUT (128 * MIB) /* twice the longest period between PSBs */

/* What the last chunk of a thread leads us to expect. */
struct continuity {
    u64 next_ordinal, pauses;
    bool is_cut;
};

struct chunker {
    const struct trace *trace;
    const struct chunk_visitor *visitor;
    struct map owners;
    struct pool pool;

    /* The slice in hand, if there is an `owner`. */
    struct continuity *owner;
    struct pt_data_message expected;
    struct pt_chunk chunk;
    struct buffer bytes;
    u64 offset; /* of those, in the slice */
    size_t searched;
    bool seeks_psb;
};

static void drop_bytes(struct chunker *chunker, size_t size)
{
    chunker->bytes.size -= size;
    chunker->offset += size;
    if (size)
        memmove(chunker->bytes.data, chunker->bytes.data + size, chunker->bytes.size);
    chunker->searched = 0;
}

static void hand_over(struct chunker *chunker, size_t size, size_t overlap)
{
    struct pt_chunk *chunk = &chunker->chunk;
    u64 chosen = chunker->trace->chosen_snapshot;

    chunk->bytes = (struct bytes){chunker->bytes.data, size};
    chunk->overlap = overlap;
    if (!chosen || chunk->snapshot == chosen)
        chunker->visitor->visit(chunker->visitor->context, chunk);
    chunk->gap_before = chunk->pause_before = chunk->skips_before = false;
    chunk->lost_bytes = 0;
    drop_bytes(chunker, size);
}

static void skip_to_psb(struct chunker *chunker, bool is_last)
{
    size_t size = chunker->bytes.size, start = pt_find_psb(bytes_of_buffer(&chunker->bytes), 0);

    chunker->seeks_psb = start == size;
    if (chunker->seeks_psb && !is_last)
        start -= MIN(size, PSB_SIZE);
    chunker->chunk.lost_bytes += start;
    drop_bytes(chunker, start);
}

static void end_slice(struct chunker *chunker, bool is_cut)
{
    if (!chunker->owner)
        return;
    if (chunker->seeks_psb)
        skip_to_psb(chunker, true);
    chunker->chunk.gap_after = chunker->owner->is_cut = is_cut;
    hand_over(chunker, chunker->bytes.size, 0);
    chunker->owner = NULL;
}

static void begin_slice(struct chunker *chunker, const struct pt_data_message *piece,
                        bool skips_before)
{
    struct pt_chunk *chunk = &chunker->chunk;

    *chunk = (struct pt_chunk){.thread = (u32)piece->thread,
                               .cpu = (u16)piece->cpu,
                               .time = piece->time,
                               .snapshot = piece->snapshot,
                               .skips_before = skips_before};
    chunk->space = trace_space_of(chunker->trace, chunk->thread, chunk->time);
    if (piece->ranges.size)
        memcpy(chunk->ranges, piece->ranges.data, MIN(piece->ranges.size, sizeof(chunk->ranges)));

    union map_value *slot = map_slot(&chunker->owners, pt_chunk_owner(chunk), 0);
    if (!slot->pointer)
        slot->pointer = pool_alloc(&chunker->pool, sizeof(struct continuity));

    struct continuity *owner = chunker->owner = slot->pointer;
    chunk->gap_before =
        !skips_before && !owner->is_cut && (piece->offset || piece->ordinal != owner->next_ordinal);
    chunk->pause_before = piece->pauses != owner->pauses;
    *owner = (struct continuity){(u32)(piece->ordinal + 1), piece->pauses, false};
    chunker->offset = piece->offset;
    chunker->seeks_psb = true;
}

static bool cut_chunk(struct chunker *chunker)
{
    struct bytes bytes = bytes_of_buffer(&chunker->bytes);
    size_t least = PT_CHUNK_SIZE - chunker->offset % PT_CHUNK_SIZE;
    size_t start = pt_find_psb(bytes, MAX(chunker->searched, least));
    size_t header = pt_psb_header_size((struct bytes){bytes.data + start, bytes.size - start});

    if (header) {
        hand_over(chunker, start, header);
        return true;
    }
    /* One that is still unfinished is simply passed over. */
    chunker->searched = bytes.size;
    return false;
}

static bool continues_slice(const struct chunker *chunker, const struct pt_data_message *piece)
{
    const struct pt_data_message *expected = &chunker->expected;

    return chunker->owner && piece->thread == expected->thread && piece->cpu == expected->cpu &&
           piece->ordinal == expected->ordinal && piece->offset == expected->offset &&
           chunker->bytes.size < MOST_UNCUT;
}

bool pt_piece_of(const struct frame *frame, struct pt_data_message *piece)
{
    return !frame->from_host && message_decode(&pt_data_layout, frame, piece) &&
           piece->cpu < MAX_CPUS && piece->thread <= UINT32_MAX;
}

static void take_piece(struct chunker *chunker, const struct frame *frame, bool skips_before,
                       bool skips_after)
{
    struct pt_data_message piece;

    if (!pt_piece_of(frame, &piece))
        return;
    if (!continues_slice(chunker, &piece)) {
        end_slice(chunker, true);
        begin_slice(chunker, &piece, skips_before);
    }
    chunker->expected = piece;
    chunker->expected.offset += piece.data.size;
    buffer_append(&chunker->bytes, piece.data.data, piece.data.size);
    if (chunker->seeks_psb)
        skip_to_psb(chunker, false);
    while (!chunker->seeks_psb && cut_chunk(chunker))
        continue;

    bool is_last = chunker->expected.offset >= piece.size;

    chunker->chunk.skips_after = skips_after;
    if (is_last || skips_after)
        end_slice(chunker, is_last && piece.is_cut);
}

static void take_frame(void *chunker, const struct frame *frame)
{
    take_piece(chunker, frame, false, false);
}

static void take_indexed_pieces(struct trace *trace, struct chunker *chunker)
{
    const struct chunk_visitor *visitor = chunker->visitor;
    const struct pt_index *index = trace->pt_index;
    struct trace_file *file = trace_file_begin(trace->path, trace->descriptor, &trace->blocks);
    bool may_skip = visitor->heeds_time;
    struct frame frame;

    for (size_t i = 0; i < index->pieces.count && !(visitor->is_done && *visitor->is_done); i++) {
        const struct indexed_piece *piece = &index->pieces.items[i];

        if (may_skip && piece->is_skipped)
            continue;
        trace_file_skip_to(file, piece->offset);
        if (trace_file_next(file, &frame))
            take_piece(chunker, &frame, may_skip && piece->skips_before,
                       may_skip && piece->skips_after);
    }
    free(file);
}

void pt_refuse_counts(const struct trace *trace)
{
    if (trace_has_counts(trace))
        fail("%s was recorded with --exact, which keeps counts and no packets or times; for this, "
             "record with --pt",
             trace->path);
}

void pt_require(const struct trace *trace)
{
    pt_refuse_counts(trace);
    if (!trace_has_pt(trace))
        fail("%s holds no Intel PT; record it with --pt", trace->path);
}

static void catch_up(void *context)
{
    const struct chunk_visitor *visitor = ((const struct chunker *)context)->visitor;

    if (visitor->before_waiting)
        visitor->before_waiting(visitor->context);
}

void pt_each_chunk(struct trace *trace, const struct chunk_visitor *visitor)
{
    struct chunker chunker = {.trace = trace, .visitor = visitor};

    if (trace_is_unread(trace))
        trace_follow_frames(trace, take_frame, catch_up, &chunker);
    else if (trace->pt_index)
        take_indexed_pieces(trace, &chunker);
    else
        trace_each_frame(trace, take_frame, &chunker);
    end_slice(&chunker, true);
    free(chunker.bytes.data);
    free(chunker.owners.entries);
    pool_release(&chunker.pool);
}
