#include "core/capture/pt/slices.h"

#include "core/link/link.h"
#include "core/link/outbox.h"
#include "core/memory/pages.h"

#define CAPACITY ((u64)32768)

struct slot {
    u64 ticket; /* plus one, once the slice is whole */
    struct pt_slice slice;
};

static struct {
    struct slot *slots;
    u64 added, sent; /* tickets */
    bool is_midway;  /* through the slice at `sent` */
    u8 payload[FRAME_MAX_PAYLOAD];
} queue JOB_STATE;

bool pt_slices_begin(void)
{
    queue.slots = pages_alloc(CAPACITY * sizeof(*queue.slots), PAGES_FOR_PROGRAM, 0);
    return queue.slots;
}

void pt_slices_release(void)
{
    pages_free(queue.slots, CAPACITY * sizeof(*queue.slots));
}

void pt_slices_add(const struct pt_slice *slice)
{
    u64 ticket = __atomic_fetch_add(&queue.added, 1, __ATOMIC_ACQ_REL);
    struct slot *slot = &queue.slots[ticket % CAPACITY];

    slot->slice = *slice;
    publish(slot->ticket, ticket + 1);
}

static u64 waiting(void)
{
    u64 sent = observe(queue.sent);

    return observe(queue.added) - sent;
}

bool pt_slices_are_short(void)
{
    return waiting() > CAPACITY / 2;
}

/* Every CPU may have a slice under way. */
bool pt_slices_are_full(void)
{
    return waiting() >= CAPACITY - MAX_CPUS;
}

bool pt_slices_are_sent(void)
{
    return !waiting();
}

static struct bytes ranges_of(const struct pt_settings *settings)
{
    size_t count = PT_MAX_RANGES;

    while (count && !(settings->control & RTIT_CTL_ADDR_CFG(count - 1)))
        count--;
    return (struct bytes){(const u8 *)settings->ranges, count * sizeof(struct pt_range)};
}

/* Returns the position after the piece. */
static u64 send_piece(const struct pt_slice *slice, u64 position, u64 snapshot)
{
    struct pt_data_message piece = {
        .thread = slice->thread,
        .ordinal = slice->ordinal,
        .pauses = slice->pauses,
        .cpu = slice->cpu,
        .time = slice->time,
        .size = slice->end - slice->start,
        .offset = position - slice->start,
        .is_cut = slice->is_cut,
        .ranges = ranges_of(slice->settings),
        .data = topa_bytes_at(&slice->buffer->topa, position),
        .snapshot = snapshot,
    };
    size_t most = link_payload_size() - MESSAGE_HEADROOM - piece.ranges.size;

    piece.data.size = MIN(piece.data.size, MIN(slice->end - position, most));

    size_t size = message_encode(&pt_data_layout, &piece, queue.payload, sizeof(queue.payload));
    link_send(pt_data_layout.type, (struct bytes){queue.payload, size});
    return position + piece.data.size;
}

bool pt_slices_send(u64 snapshot)
{
    if (waiting() > CAPACITY)
        publish(queue.sent, observe(queue.added) - CAPACITY);

    const struct slot *slot = &queue.slots[queue.sent % CAPACITY];
    const struct pt_slice *slice = &slot->slice;

    /* The mappings that a slice ran in go ahead of it, for a reader that follows the file. */
    if (observe(slot->ticket) != queue.sent + 1 || (!queue.is_midway && !outbox_is_empty()))
        return false;

    struct pt_buffer *buffer = slice->buffer;
    u64 position = MAX(MAX(slice->start, buffer->sent), pt_buffer_oldest(buffer));
    bool is_overwritten = position >= slice->end && slice->start != slice->end;

    if (!is_overwritten) {
        position = send_piece(slice, MIN(position, slice->end), snapshot);
        publish(buffer->sent, position);
    }
    queue.is_midway = position < slice->end;
    if (!queue.is_midway)
        publish(queue.sent, queue.sent + 1);
    return true;
}
