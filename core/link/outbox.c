#include "core/link/outbox.h"

#include "core/base/clock.h"
#include "core/base/outcome.h"
#include "core/link/link.h"
#include "core/memory/heap.h"
#include "core/run/service.h"
#include "core/sched/scheduler.h"
#include "lib/string.h"

#define FULL_AT       (512 * KIB)
#define REPEAT_LIMIT  (64 * KIB)       /* six seconds at 115200 baud; later descriptions go once */
#define DATA_SIZE_CAP (16 * KIB - 256) /* so that a letter fills its allocation */

struct letter {
    struct list_link link;
    u8 type;
    size_t size;
    u8 payload[];
};

static struct spinlock lock;
static struct {
    struct list queue, descriptions, waiters;
    struct letter *next_to_repeat;
    size_t queued_bytes, described_bytes, data_size;
    bool one_way;
} outbox JOB_STATE;

static struct letter *new_letter(u8 type, size_t capacity)
{
    struct letter *letter = heap_alloc(sizeof(*letter) + capacity);

    if (letter)
        letter->type = type;
    else
        run_refuse("the kernel ran out of memory for messages; give the machine more --memory");
    return letter;
}

static struct letter *write_letter(const struct message_layout *layout, const void *message)
{
    size_t capacity = MIN(message_size_limit(layout, message), FRAME_MAX_PAYLOAD);
    struct letter *letter = new_letter(layout->type, capacity);

    if (letter)
        letter->size = message_encode(layout, message, letter->payload, capacity);
    return letter;
}

static void post(struct letter *letter)
{
    if (!letter)
        return;
    spin_lock(&lock);
    list_append(&outbox.queue, &letter->link);
    outbox.queued_bytes += sizeof(*letter) + letter->size;
    spin_unlock(&lock);
}

static void post_copy(const struct letter *original)
{
    struct letter *copy = new_letter(original->type, original->size);

    if (copy) {
        copy->size = original->size;
        memcpy(copy->payload, original->payload, original->size);
    }
    post(copy);
}

void outbox_send(const struct message_layout *layout, const void *message)
{
    post(write_letter(layout, message));
}

void outbox_describe(const struct message_layout *layout, const void *message)
{
    struct letter *letter = write_letter(layout, message);
    bool is_ending = layout->type == MSG_EXIT || layout->type == MSG_TOTALS;

    if (!letter || !outbox.one_way || (outbox.described_bytes > REPEAT_LIMIT && !is_ending)) {
        post(letter);
        return;
    }
    post_copy(letter);
    spin_lock(&lock);
    list_append(&outbox.descriptions, &letter->link);
    outbox.described_bytes += FRAME_OVERHEAD + letter->size;
    spin_unlock(&lock);
}

size_t outbox_data_size(void)
{
    return outbox.data_size;
}

void outbox_wait_for_room(void)
{
    while (outbox_is_full()) {
        service_wake();
        sched_wait(&outbox.waiters, TIME_NEVER, false);
    }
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
    struct letter *letter = list_first(&outbox.queue, struct letter, link);
    list_remove(&letter->link);
    outbox.queued_bytes -= sizeof(*letter) + letter->size;
    spin_unlock(&lock);

    link_send(letter->type, (struct bytes){letter->payload, letter->size});
    heap_free(letter);
    return true;
}

bool outbox_has_waiters_to_wake(void)
{
    return observe(outbox.waiters.first) && observe(outbox.queued_bytes) < FULL_AT / 2;
}

void outbox_wake_waiters(void)
{
    sched_wake_all(&outbox.waiters);
}

void outbox_repeat_one(void)
{
    spin_lock(&lock);
    struct letter *letter = outbox.next_to_repeat;
    if (!letter)
        letter = list_first(&outbox.descriptions, struct letter, link);
    outbox.next_to_repeat = letter ? list_next(letter, struct letter, link) : NULL;
    spin_unlock(&lock);

    if (letter)
        post_copy(letter);
}

void outbox_repeat_all(void)
{
    list_for_each(struct letter, letter, &outbox.descriptions, link)
        post_copy(letter);
}
