#include "lib/link/send_queue.h"

#include "lib/string.h"

/* An entry is a u16 size and then a frame. None wraps: a size of 0 stands for the ring's tail. */
#define PREFIX_SIZE    sizeof(u16)
#define ENTRY_MAX_SIZE (PREFIX_SIZE + FRAME_MAX_SIZE)
#define SPARE_ENTRIES  6

void send_queue_start(struct send_queue *queue, u8 *memory, size_t size)
{
    *queue = (struct send_queue){.memory = memory, .size = size, .resent = queue->resent};
}

/* Reads the entry at `position` and moves past it. */
static struct bytes step(const struct send_queue *queue, u64 *position)
{
    size_t offset = *position % queue->size;
    u16 size = 0;

    if (queue->size - offset >= PREFIX_SIZE)
        memcpy(&size, queue->memory + offset, PREFIX_SIZE);
    if (!size) {
        *position += queue->size - offset;
        offset = 0;
        memcpy(&size, queue->memory, PREFIX_SIZE);
    }
    *position += PREFIX_SIZE + size;
    return (struct bytes){queue->memory + offset + PREFIX_SIZE, size};
}

u64 send_queue_unconfirmed_size(const struct send_queue *queue)
{
    u64 needed_from = queue->confirmed == queue->sent
                          ? queue->sent_position
                          : queue->flights[queue->confirmed % FRAMES_IN_FLIGHT].position;

    return queue->end_position - needed_from;
}

bool send_queue_has_room(const struct send_queue *queue)
{
    return send_queue_unconfirmed_size(queue) + SPARE_ENTRIES * ENTRY_MAX_SIZE <= queue->size;
}

static void drop_oldest(struct send_queue *queue)
{
    step(queue, &queue->first_position);
    queue->first++;
    queue->confirmed = MAX(queue->confirmed, queue->first);
    if (queue->sent < queue->first) {
        queue->sent = queue->first;
        queue->sent_position = queue->first_position;
    }
}

void send_queue_add(struct send_queue *queue, struct frame frame)
{
    u16 size = (u16)(frame.payload.size + FRAME_OVERHEAD);
    size_t offset = queue->end_position % queue->size;
    size_t tail = queue->size - offset;
    size_t skipped = tail < PREFIX_SIZE + size ? tail : 0;
    u64 end_position = queue->end_position + skipped + PREFIX_SIZE + size;

    while (end_position - queue->first_position > queue->size)
        drop_oldest(queue);
    if (skipped) {
        memset(queue->memory + offset, 0, MIN(skipped, PREFIX_SIZE));
        offset = 0;
    }
    frame.sequence = queue->end++;
    memcpy(queue->memory + offset, &size, PREFIX_SIZE);
    frame_seal(&frame, queue->memory + offset + PREFIX_SIZE);
    queue->end_position = end_position;
}

void send_queue_seek(struct send_queue *queue, u64 sequence)
{
    if (sequence < queue->sent) {
        queue->sent = queue->first;
        queue->sent_position = queue->first_position;
    }
    for (; queue->sent < MIN(sequence, queue->end); queue->sent++)
        step(queue, &queue->sent_position);
    queue->confirmed = queue->sent;
}

void send_queue_confirm(struct send_queue *queue, const struct link_status_message *status)
{
    if (status->next > queue->end)
        return;
    if (status->next < queue->confirmed || status->next > queue->sent)
        send_queue_seek(queue, status->next);
    queue->limit = (u32)(status->next + MIN(status->room, FRAMES_IN_FLIGHT));
    if (status->next < queue->first)
        return;

    /* A line keeps order, so a frame that is missing though a later status arrived is lost. */
    queue->confirmed = (u32)status->next;
    for (u32 sequence = queue->confirmed; sequence != queue->sent; sequence++) {
        struct flight *flight = &queue->flights[sequence % FRAMES_IN_FLIGHT];

        flight->lost =
            !(status->held & BIT(sequence - queue->confirmed)) && status->echo >= flight->stamp;
    }
}

static struct flight *next_flight(struct send_queue *queue)
{
    for (u32 sequence = queue->confirmed; sequence != queue->sent; sequence++) {
        struct flight *flight = &queue->flights[sequence % FRAMES_IN_FLIGHT];

        if (flight->lost) {
            queue->resent++;
            return flight;
        }
    }
    if (queue->sent >= MIN(queue->end, queue->limit) ||
        queue->sent - queue->confirmed == FRAMES_IN_FLIGHT)
        return NULL;

    struct flight *flight = &queue->flights[queue->sent++ % FRAMES_IN_FLIGHT];
    *flight = (struct flight){.position = queue->sent_position};
    step(queue, &queue->sent_position);
    return flight;
}

u32 send_queue_take(struct send_queue *queue, u32 stamp, struct bytes *sealed)
{
    struct flight *flight = next_flight(queue);

    if (!flight)
        return 0;

    u64 position = flight->position;
    *sealed = step(queue, &position);
    flight->lost = false;
    flight->stamp = stamp;
    return ++flight->attempts;
}

bool send_queue_take_unconfirmed(struct send_queue *queue, struct bytes *sealed)
{
    if (queue->confirmed != queue->sent)
        send_queue_seek(queue, queue->confirmed);
    if (queue->sent == queue->end)
        return false;
    *sealed = step(queue, &queue->sent_position);
    queue->confirmed = ++queue->sent;
    return true;
}
