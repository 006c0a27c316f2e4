#include "lib/link/receive_queue.h"

#include "lib/string.h"

void inbox_start(struct inbox *inbox, u32 run, u32 sequence)
{
    inbox->run = run;
    inbox->taken = inbox->next = sequence;
    memset(inbox->slots, 0, sizeof(inbox->slots));
}

static bool has_arrived(const struct inbox *inbox, u32 sequence)
{
    return sequence - inbox->taken < FRAMES_IN_FLIGHT &&
           inbox->slots[sequence % FRAMES_IN_FLIGHT].full;
}

void inbox_put(struct inbox *inbox, const struct frame *frame)
{
    size_t place = frame->sequence % FRAMES_IN_FLIGHT;

    if (frame->run != inbox->run || frame->sequence - inbox->taken >= FRAMES_IN_FLIGHT ||
        inbox->slots[place].full)
        return;
    inbox->slots[place] = (struct inbox_slot){true, frame->type, (u16)frame->payload.size};
    memcpy(inbox->payloads[place], frame->payload.data, frame->payload.size);
    while (has_arrived(inbox, inbox->next))
        inbox->next++;
}

bool inbox_take(struct inbox *inbox, struct frame *frame)
{
    size_t place = inbox->taken % FRAMES_IN_FLIGHT;

    if (inbox->taken == inbox->next)
        return false;
    *frame = (struct frame){
        .version = FORMAT_VERSION,
        .type = inbox->slots[place].type,
        .run = inbox->run,
        .sequence = inbox->taken++,
        .payload = {inbox->payloads[place], inbox->slots[place].size},
    };
    inbox->slots[place].full = false;
    return true;
}

void inbox_describe(const struct inbox *inbox, struct link_status_message *status)
{
    status->peer_run = inbox->run;
    status->next = inbox->next;
    status->room = FRAMES_IN_FLIGHT - (inbox->next - inbox->taken);
    status->held = 0;
    for (u32 ahead = 0; ahead < status->room; ahead++)
        if (has_arrived(inbox, inbox->next + ahead))
            status->held |= BIT(ahead);
}
