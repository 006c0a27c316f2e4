#include "lib/link/receive_queue.h"

#include "lib/string.h"

void receive_queue_start(struct receive_queue *queue, u32 run, u32 sequence)
{
    queue->run = run;
    queue->taken = queue->next = sequence;
    memset(queue->slots, 0, sizeof(queue->slots));
}

static bool has_arrived(const struct receive_queue *queue, u32 sequence)
{
    return sequence - queue->taken < FRAMES_IN_FLIGHT &&
           queue->slots[sequence % FRAMES_IN_FLIGHT].full;
}

void receive_queue_put(struct receive_queue *queue, const struct frame *frame)
{
    size_t place = frame->sequence % FRAMES_IN_FLIGHT;

    if (frame->run != queue->run || frame->sequence - queue->taken >= FRAMES_IN_FLIGHT ||
        queue->slots[place].full)
        return;
    queue->slots[place] = (struct receive_queue_slot){true, frame->type, (u16)frame->payload.size};
    memcpy(queue->payloads[place], frame->payload.data, frame->payload.size);
    while (has_arrived(queue, queue->next))
        queue->next++;
}

bool receive_queue_take(struct receive_queue *queue, struct frame *frame)
{
    size_t place = queue->taken % FRAMES_IN_FLIGHT;

    if (queue->taken == queue->next)
        return false;
    *frame = (struct frame){
        .version = FORMAT_VERSION,
        .type = queue->slots[place].type,
        .run = queue->run,
        .sequence = queue->taken++,
        .payload = {queue->payloads[place], queue->slots[place].size},
    };
    queue->slots[place].full = false;
    return true;
}

void receive_queue_describe(const struct receive_queue *queue, struct link_status_message *status)
{
    status->peer_run = queue->run;
    status->next = queue->next;
    status->room = FRAMES_IN_FLIGHT - (queue->next - queue->taken);
    status->held = 0;
    for (u32 ahead = 0; ahead < status->room; ahead++)
        if (has_arrived(queue, queue->next + ahead))
            status->held |= BIT(ahead);
}
