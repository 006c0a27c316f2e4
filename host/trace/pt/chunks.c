#include "host/trace/pt/chunks.h"

#include "host/trace/follow.h"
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
    size_t searched;
    bool seeks_psb;
};

static void drop_bytes(struct chunker *chunker, size_t size)
{
    chunker->bytes.size -= size;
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
    chunk->gap_before = chunk->pause_before = false;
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

static void begin_slice(struct chunker *chunker, const struct pt_data_message *piece)
{
    struct pt_chunk *chunk = &chunker->chunk;

    *chunk = (struct pt_chunk){.thread = (u32)piece->thread,
                               .cpu = (u16)piece->cpu,
                               .time = piece->time,
                               .snapshot = piece->snapshot};
    chunk->space = trace_space_of(chunker->trace, chunk->thread, chunk->time);
    if (piece->ranges.size)
        memcpy(chunk->ranges, piece->ranges.data, MIN(piece->ranges.size, sizeof(chunk->ranges)));

    union map_value *slot = map_slot(&chunker->owners, pt_chunk_owner(chunk), 0);
    if (!slot->pointer)
        slot->pointer = pool_alloc(&chunker->pool, sizeof(struct continuity));

    struct continuity *owner = chunker->owner = slot->pointer;
    chunk->gap_before = !owner->is_cut && (piece->offset || piece->ordinal != owner->next_ordinal);
    chunk->pause_before = piece->pauses != owner->pauses;
    *owner = (struct continuity){(u32)(piece->ordinal + 1), piece->pauses, false};
    chunker->seeks_psb = true;
}

static bool cut_chunk(struct chunker *chunker)
{
    struct bytes bytes = bytes_of_buffer(&chunker->bytes);
    size_t start = pt_find_psb(bytes, MAX(chunker->searched, PT_CHUNK_SIZE));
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

static void take_frame(void *context, const struct frame *frame)
{
    struct chunker *chunker = context;
    struct pt_data_message piece;

    if (frame->from_host || !message_decode(&pt_data_layout, frame, &piece) ||
        piece.cpu >= MAX_CPUS || piece.thread > UINT32_MAX)
        return;
    if (!continues_slice(chunker, &piece)) {
        end_slice(chunker, true);
        begin_slice(chunker, &piece);
    }
    chunker->expected = piece;
    chunker->expected.offset += piece.data.size;
    buffer_append(&chunker->bytes, piece.data.data, piece.data.size);
    if (chunker->seeks_psb)
        skip_to_psb(chunker, false);
    while (chunker->bytes.size > PT_CHUNK_SIZE && cut_chunk(chunker))
        continue;
    if (chunker->expected.offset >= piece.size)
        end_slice(chunker, piece.is_cut);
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
    else
        trace_each_frame(trace, take_frame, &chunker);
    end_slice(&chunker, true);
    free(chunker.bytes.data);
    free(chunker.owners.entries);
    pool_release(&chunker.pool);
}
