/* poll and select. Any change to any file wakes every waiter, who then looks again. */

#include "core/base/clock.h"
#include "core/linux/clocks.h"
#include "core/linux/fs/file.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"

#define SET_COUNT 3
#define WORD_BITS 64

static s64 scan_array(u64 array, size_t count)
{
    s64 ready = 0;

    for (size_t i = 0; i < count; i++) {
        u64 address = array + i * sizeof(struct pollfd);
        struct pollfd item;

        if (!get_user(&item, address))
            return -EFAULT;

        struct file *file = descriptor_file(item.fd);
        item.revents = (short)(file          ? file_poll(file, (u16)item.events)
                               : item.fd < 0 ? 0
                                             : POLLNVAL);
        ready += item.revents != 0;
        if (!put_user(address + offsetof(struct pollfd, revents), &item.revents))
            return -EFAULT;
    }
    return ready;
}

static s64 poll_until(u64 array, size_t count, u64 deadline)
{
    s64 result = count > MAX_DESCRIPTORS ? -EINVAL : scan_array(array, count);

    while (!result && !(result = files_await_change(deadline)))
        result = scan_array(array, count);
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
static s64 scan_word(u64 *word, int first, u32 events)
{
    s64 ready = 0;

    for (u64 rest = *word; rest; rest &= rest - 1) {
        int bit = __builtin_ctzll(rest);
        struct file *file = descriptor_file(first + bit);

        if (!file)
            return -EBADF;
        if (file_poll(file, events) & events)
            ready++;
        else
            *word &= ~BIT(bit);
    }
    return ready;
}

/* The sets may be of any size, so they stay with the program until it is time to `answer`. */
static s64 scan_sets(int count, const u64 sets[SET_COUNT], bool answer)
{
    static const u32 events[SET_COUNT] = {POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI};
    s64 total = 0;

    for (int first = 0; first < count; first += WORD_BITS) {
        u64 words[SET_COUNT] = {0}, offset = (u64)first / 8;

        for (size_t set = 0; set < SET_COUNT; set++) {
            if (sets[set] && !get_user(&words[set], sets[set] + offset))
                return -EFAULT;
            words[set] &= UINT64_MAX >> (WORD_BITS - MIN(count - first, WORD_BITS));

            s64 ready = scan_word(&words[set], first, events[set]);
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

    s64 result = scan_sets(count, sets, false);
    while (!result && !(result = files_await_change(deadline)))
        result = scan_sets(count, sets, false);
    return result > 0 || result == -ETIMEDOUT ? scan_sets(count, sets, true) : result;
}

SYSCALL(select, int count, u64 readable, u64 writable, u64 exceptional, u64 timeout)
{
    struct timeval time = {0};

    if (timeout && !get_user(&time, timeout))
        return -EFAULT;
    if (timeval_to_ns(time) < 0)
        return -EINVAL;

    u64 deadline = timeout ? clock_after((u64)timeval_to_ns(time)) : TIME_NEVER;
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
