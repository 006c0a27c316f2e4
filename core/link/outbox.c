#include "core/link/outbox.h"

#include "arch/spinlock.h"
#include "core/base/clock.h"
#include "core/base/cpu.h"
#include "core/link/link.h"
#include "core/memory/heap.h"
#include "lib/list.h"
#include "lib/string.h"

#define FULL_AT       (512 * KIB)
#define REPEAT_LIMIT  (64 * KIB)       /* six seconds at 115200 baud; later descriptions go once */
#define DATA_SIZE_CAP (16 * KIB - 256) /* so that a message fills its allocation */

struct queued_message {
    struct list_link link;
    u8 type;
    size_t size;
    u8 payload[];
};

static struct spinlock lock;
static struct {
    struct list queue, descriptions;
    struct queued_message *next_to_repeat;
    size_t queued_bytes, described_bytes, data_size;
    bool one_way, lacked_memory, is_closed;
} outbox JOB_STATE;

static struct queued_message *new_message(u8 type, size_t capacity)
{
    struct queued_message *queued = heap_alloc(sizeof(*queued) + capacity);

    if (queued)
        queued->type = type;
    else
        publish(outbox.lacked_memory, true);
    return queued;
}

static struct queued_message *encode(const struct message_layout *layout, const void *message)
{
    if (outbox.is_closed)
        return NULL;

    size_t capacity = MIN(message_size_limit(layout, message), FRAME_MAX_PAYLOAD);
    struct queued_message *queued = new_message(layout->type, capacity);

    if (queued)
        queued->size = message_encode(layout, message, queued->payload, capacity);
    return queued;
}

static void post(struct queued_message *queued)
{
    if (!queued)
        return;
    spin_lock(&lock);
    list_append(&outbox.queue, &queued->link);
    outbox.queued_bytes += sizeof(*queued) + queued->size;
    spin_unlock(&lock);
    if (outbox_is_full())
        cpu_note_chores(this_cpu());
}

static void post_copy(const struct queued_message *original)
{
    struct queued_message *copy = new_message(original->type, original->size);

    if (copy) {
        copy->size = original->size;
        memcpy(copy->payload, original->payload, original->size);
    }
    post(copy);
}

void outbox_send(const struct message_layout *layout, const void *message)
{
    post(encode(layout, message));
}

void outbox_describe(const struct message_layout *layout, const void *message)
{
    struct queued_message *queued = encode(layout, message);
    bool is_ending = layout->type == MSG_EXIT || layout->type == MSG_TOTALS;

    if (!queued || !outbox.one_way || (outbox.described_bytes > REPEAT_LIMIT && !is_ending)) {
        post(queued);
        return;
    }
    post_copy(queued);
    spin_lock(&lock);
    list_append(&outbox.descriptions, &queued->link);
    outbox.described_bytes += FRAME_OVERHEAD + queued->size;
    spin_unlock(&lock);
}

size_t outbox_data_size(void)
{
    return outbox.data_size;
}

const struct failure *outbox_failure(void)
{
    if (!observe(outbox.lacked_memory))
        return NULL;
    return refuse("the kernel ran out of memory for messages; give the machine more --memory");
}

void outbox_begin_run(void)
{
    outbox.one_way = !link_is_two_way();
    outbox.data_size = MIN(link_payload_size() - MESSAGE_HEADROOM, DATA_SIZE_CAP);
}

bool outbox_is_empty(void)
{
    return observe(outbox.queued_bytes) == 0;
}

bool outbox_is_full(void)
{
    return observe(outbox.queued_bytes) >= FULL_AT;
}

bool outbox_deliver_one(void)
{
    if (outbox_is_empty())
        return false;
    spin_lock(&lock);
    struct queued_message *queued = list_first(&outbox.queue, struct queued_message, link);
    list_remove(&queued->link);
    outbox.queued_bytes -= sizeof(*queued) + queued->size;
    spin_unlock(&lock);

    link_send(queued->type, (struct bytes){queued->payload, queued->size});
    heap_free(queued);
    return true;
}

bool outbox_is_half_empty(void)
{
    return observe(outbox.queued_bytes) < FULL_AT / 2;
}

void outbox_repeat_one(void)
{
    spin_lock(&lock);
    struct queued_message *queued = outbox.next_to_repeat;
    if (!queued)
        queued = list_first(&outbox.descriptions, struct queued_message, link);
    outbox.next_to_repeat = queued ? list_next(queued, struct queued_message, link) : NULL;
    spin_unlock(&lock);

    if (queued)
        post_copy(queued);
}

void outbox_repeat_all(void)
{
    list_for_each(struct queued_message, queued, &outbox.descriptions, link)
        post_copy(queued);
}

static void free_all(struct list *messages)
{
    list_for_each(struct queued_message, queued, messages, link)
        heap_free(queued);
    *messages = (struct list){0};
}

void outbox_close(void)
{
    outbox.is_closed = true;
    free_all(&outbox.queue);
    free_all(&outbox.descriptions);
    outbox.next_to_repeat = NULL;
    outbox.queued_bytes = 0;
}
