/* poll and select. The first scan watches each file that is not ready, for the rest of the call. */

#include "core/linux/clocks.h"
#include "core/linux/fs/file.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"
#include "core/sched/job_clock.h"
#include "core/space/user_copy.h"

#define SET_COUNT 3
#define WORD_BITS 64
#define BATCH     32 /* pollfds to a copy */

struct poller {
    struct list watches;
    struct list thread; /* while it sleeps */
    bool adds_watches, lacks_memory;
};

struct watch {
    struct watcher watcher;
    struct list_link in_poller;
    struct file *file;
};

static bool wake_poller(struct watcher *watcher)
{
    const struct watch *watch = container_of(watcher, struct watch, watcher);

    return wake_first(&container_of(watch->in_poller.list, struct poller, watches)->thread);
}

static struct poller poller_until(u64 deadline)
{
    return (struct poller){.adds_watches = deadline > job_clock_now()};
}

static u32 poll_and_watch(struct poller *poller, struct file *file, u32 events, u32 counted)
{
    u32 ready = file_poll(file, events) & counted;

    if (ready)
        poller->adds_watches = false;
    if (!poller->adds_watches || !file->readiness)
        return ready;

    struct watch *watch = heap_has_plenty() ? heap_alloc(sizeof(*watch)) : NULL;
    if (watch) {
        watch->watcher.notify = wake_poller;
        watch->file = file_hold(file);
        list_append(&poller->watches, &watch->in_poller);
        file_watch(file, &watch->watcher, events);
    }
    poller->lacks_memory |= !watch;
    return 0;
}

/* 0 when it is time to look again. */
static s64 await_change(struct poller *poller, u64 deadline)
{
    poller->adds_watches = false;
    if (poller->lacks_memory)
        return -ENOMEM;
    if (signals_wait(&poller->thread, deadline) == WAKE_EVENT)
        return 0;
    return job_clock_now() >= deadline ? -ETIMEDOUT : -ERESTART_UNHANDLED;
}

static void end_watches(struct poller *poller)
{
    list_for_each(struct watch, watch, &poller->watches, in_poller) {
        list_remove(&watch->watcher.link);
        file_release(watch->file);
        heap_free(watch);
    }
}

static u32 poll_item(struct poller *poller, const struct pollfd *item)
{
    struct file *file = descriptor_file(item->fd);

    if (file)
        return poll_and_watch(poller, file, (u16)item->events, UINT32_MAX);
    return item->fd < 0 ? 0 : POLLNVAL;
}

static s64 scan_array(struct poller *poller, u64 array, size_t count)
{
    s64 ready = 0;

    for (size_t first = 0; first < count; first += BATCH) {
        struct pollfd items[BATCH];
        size_t batch = MIN(count - first, BATCH);
        u64 address = array + first * sizeof(*items);

        if (!copy_from_user(items, address, batch * sizeof(*items)))
            return -EFAULT;
        for (size_t i = 0; i < batch; i++) {
            short events = (short)poll_item(poller, &items[i]);
            u64 answer = address + i * sizeof(*items) + offsetof(struct pollfd, revents);

            if (events != items[i].revents && !put_user(answer, &events))
                return -EFAULT;
            ready += events != 0;
        }
    }
    return ready;
}

static s64 poll_until(u64 array, size_t count, u64 deadline)
{
    struct poller poller = poller_until(deadline);
    s64 result = count > MAX_DESCRIPTORS ? -EINVAL : scan_array(&poller, array, count);

    while (!result)
        result = await_change(&poller, deadline) ?: scan_array(&poller, array, count);
    end_watches(&poller);
    return result == -ETIMEDOUT ? 0 : result;
}

SYSCALL(poll, u64 array, u32 count, int milliseconds)
{
    return poll_until(array, count, deadline_after_ms(milliseconds));
}

static s64 read_timeout_and_mask(u64 timeout, u64 mask, size_t mask_size, u64 *deadline)
{
    s64 error = deadline_from_user(timeout, CLOCK_MONOTONIC, false, deadline);

    return error ? error : signals_block_for_call(mask, mask_size);
}

static s64 report_time_left(s64 result, u64 timeout, u64 deadline)
{
    struct timespec left = timespec_of(time_left_until(deadline));

    if (timeout)
        put_user(timeout, &left);
    return result;
}

SYSCALL(ppoll, u64 array, u32 count, u64 timeout, u64 mask, size_t mask_size)
{
    u64 deadline;
    s64 error = read_timeout_and_mask(timeout, mask, mask_size, &deadline);

    return error ? error : report_time_left(poll_until(array, count, deadline), timeout, deadline);
}

/* Narrows a word of a set, whose bit 0 is descriptor `first`, to those ready. Returns how many. */
static s64 scan_word(struct poller *poller, u64 *word, int first, u32 events)
{
    s64 ready = 0;

    for (u64 rest = *word; rest; rest &= rest - 1) {
        int bit = __builtin_ctzll(rest);
        struct file *file = descriptor_file(first + bit);

        if (!file)
            return -EBADF;
        if (poll_and_watch(poller, file, events, events))
            ready++;
        else
            *word &= ~BIT(bit);
    }
    return ready;
}

/* The sets may be of any size, so they stay with the program until it is time to `answer`. */
static s64 scan_sets(struct poller *poller, int count, const u64 sets[SET_COUNT], bool answer)
{
    static const u32 events[SET_COUNT] = {POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI};
    s64 total = 0;

    for (int first = 0; first < count; first += WORD_BITS) {
        u64 words[SET_COUNT] = {0}, offset = (u64)first / 8;

        for (size_t set = 0; set < SET_COUNT; set++) {
            if (sets[set] && !get_user(&words[set], sets[set] + offset))
                return -EFAULT;
            words[set] &= UINT64_MAX >> (WORD_BITS - MIN(count - first, WORD_BITS));

            s64 ready = scan_word(poller, &words[set], first, events[set]);
            if (ready < 0)
                return ready;
            total += ready;
        }
        for (size_t set = 0; answer && set < SET_COUNT; set++) {
            if (sets[set] && !put_user(sets[set] + offset, &words[set]))
                return -EFAULT;
        }
    }
    return total;
}

static s64 select_until(int count, const u64 sets[SET_COUNT], u64 deadline)
{
    if (count < 0)
        return -EINVAL;
    count = MIN(count, descriptor_limit());

    struct poller poller = poller_until(deadline);
    s64 result = scan_sets(&poller, count, sets, false);

    while (!result)
        result = await_change(&poller, deadline) ?: scan_sets(&poller, count, sets, false);
    if (result > 0 || result == -ETIMEDOUT)
        result = scan_sets(&poller, count, sets, true);
    end_watches(&poller);
    return result;
}

SYSCALL(select, int count, u64 readable, u64 writable, u64 exceptional, u64 timeout)
{
    struct timeval time = {0};

    if (timeout && !get_user(&time, timeout))
        return -EFAULT;
    if (timeval_to_ns(time) < 0)
        return -EINVAL;

    u64 deadline = timeout ? deadline_after((u64)timeval_to_ns(time)) : TIME_NEVER;
    s64 result = select_until(count, (u64[]){readable, writable, exceptional}, deadline);

    time = timeval_of(time_left_until(deadline));
    if (timeout)
        put_user(timeout, &time);
    return result;
}

SYSCALL(pselect6, int count, u64 readable, u64 writable, u64 exceptional, u64 timeout, u64 masking)
{
    struct {
        u64 address, size;
    } mask = {0};
    u64 deadline;

    if (masking && !get_user(&mask, masking))
        return -EFAULT;

    s64 error = read_timeout_and_mask(timeout, mask.address, mask.size, &deadline);
    if (error)
        return error;
    return report_time_left(select_until(count, (u64[]){readable, writable, exceptional}, deadline),
                            timeout, deadline);
}
