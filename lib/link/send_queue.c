#include "lib/link/send_queue.h"

#include "lib/string.h"

/* An entry is a u16 size and then a frame. None wraps: a size of 0 stands for the ring's tail. */
#define PREFIX_SIZE    sizeof(u16)
#define ENTRY_MAX_SIZE (PREFIX_SIZE + FRAME_MAX_SIZE)
#define SPARE_ENTRIES  6

void outbox_start(struct outbox *outbox, u8 *memory, size_t size)
{
    *outbox = (struct outbox){.memory = memory, .size = size, .resent = outbox->resent};
}

/* Reads the entry at `position` and moves past it. */
static struct bytes step(const struct outbox *outbox, u64 *position)
{
    size_t offset = *position % outbox->size;
    u16 size = 0;

    if (outbox->size - offset >= PREFIX_SIZE)
        memcpy(&size, outbox->memory + offset, PREFIX_SIZE);
    if (!size) {
        *position += outbox->size - offset;
        offset = 0;
        memcpy(&size, outbox->memory, PREFIX_SIZE);
    }
    *position += PREFIX_SIZE + size;
    return (struct bytes){outbox->memory + offset + PREFIX_SIZE, size};
}

u64 outbox_unconfirmed_size(const struct outbox *outbox)
{
    u64 needed_from = outbox->confirmed == outbox->sent
                          ? outbox->sent_position
                          : outbox->flights[outbox->confirmed % FRAMES_IN_FLIGHT].position;

    return outbox->end_position - needed_from;
}

bool outbox_has_room(const struct outbox *outbox)
{
    return outbox_unconfirmed_size(outbox) + SPARE_ENTRIES * ENTRY_MAX_SIZE <= outbox->size;
}

static void drop_oldest(struct outbox *outbox)
{
    step(outbox, &outbox->first_position);
    outbox->first++;
    outbox->confirmed = MAX(outbox->confirmed, outbox->first);
    if (outbox->sent < outbox->first) {
        outbox->sent = outbox->first;
        outbox->sent_position = outbox->first_position;
    }
}

void outbox_add(struct outbox *outbox, struct frame frame)
{
    u16 size = (u16)(frame.payload.size + FRAME_OVERHEAD);
    size_t offset = outbox->end_position % outbox->size;
    size_t tail = outbox->size - offset;
    size_t skipped = tail < PREFIX_SIZE + size ? tail : 0;
    u64 end_position = outbox->end_position + skipped + PREFIX_SIZE + size;

    while (end_position - outbox->first_position > outbox->size)
        drop_oldest(outbox);
    if (skipped) {
        memset(outbox->memory + offset, 0, MIN(skipped, PREFIX_SIZE));
        offset = 0;
    }
    frame.sequence = outbox->end++;
    memcpy(outbox->memory + offset, &size, PREFIX_SIZE);
    frame_seal(&frame, outbox->memory + offset + PREFIX_SIZE);
    outbox->end_position = end_position;
}

void outbox_seek(struct outbox *outbox, u64 sequence)
{
    if (sequence < outbox->sent) {
        outbox->sent = outbox->first;
        outbox->sent_position = outbox->first_position;
    }
    for (; outbox->sent < MIN(sequence, outbox->end); outbox->sent++)
        step(outbox, &outbox->sent_position);
    outbox->confirmed = outbox->sent;
}

void outbox_confirm(struct outbox *outbox, const struct link_status_message *status)
{
    if (status->next > outbox->end)
        return;
    if (status->next < outbox->confirmed || status->next > outbox->sent)
        outbox_seek(outbox, status->next);
    outbox->limit = (u32)(status->next + MIN(status->room, FRAMES_IN_FLIGHT));
    if (status->next < outbox->first)
        return;

    /* A line keeps order, so a frame that is missing though a later status arrived is lost. */
    outbox->confirmed = (u32)status->next;
    for (u32 sequence = outbox->confirmed; sequence != outbox->sent; sequence++) {
        struct flight *flight = &outbox->flights[sequence % FRAMES_IN_FLIGHT];

        flight->lost =
            !(status->held & BIT(sequence - outbox->confirmed)) && status->echo >= flight->stamp;
    }
}

static struct flight *next_flight(struct outbox *outbox)
{
    for (u32 sequence = outbox->confirmed; sequence != outbox->sent; sequence++) {
        struct flight *flight = &outbox->flights[sequence % FRAMES_IN_FLIGHT];

        if (flight->lost) {
            outbox->resent++;
            return flight;
        }
    }
    if (outbox->sent >= MIN(outbox->end, outbox->limit) ||
        outbox->sent - outbox->confirmed == FRAMES_IN_FLIGHT)
        return NULL;

    struct flight *flight = &outbox->flights[outbox->sent++ % FRAMES_IN_FLIGHT];
    *flight = (struct flight){.position = outbox->sent_position};
    step(outbox, &outbox->sent_position);
    return flight;
}

u32 outbox_take(struct outbox *outbox, u32 stamp, struct bytes *sealed)
{
    struct flight *flight = next_flight(outbox);

    if (!flight)
        return 0;

    u64 position = flight->position;
    *sealed = step(outbox, &position);
    flight->lost = false;
    flight->stamp = stamp;
    return ++flight->attempts;
}

bool outbox_take_unconfirmed(struct outbox *outbox, struct bytes *sealed)
{
    if (outbox->confirmed != outbox->sent)
        outbox_seek(outbox, outbox->confirmed);
    if (outbox->sent == outbox->end)
        return false;
    *sealed = step(outbox, &outbox->sent_position);
    outbox->confirmed = ++outbox->sent;
    return true;
}
