/* poll and select. Any change to any file wakes every waiter, who then looks again. */

#include "core/clock.h"
#include "core/linux/clocks.h"
#include "core/linux/fs/file.h"
#include "core/linux/signal.h"
#include "core/linux/syscall.h"
#include "core/memory/user_copy.h"

#define SELECT_LIMIT 1024
#define SET_COUNT    3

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

struct selection {
    int count;
    u64 wanted[SET_COUNT][SELECT_LIMIT / 64], ready[SET_COUNT][SELECT_LIMIT / 64];
};

static s64 scan_sets(struct selection *selection)
{
    static const u32 events[SET_COUNT] = {POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI};
    s64 ready = 0;

    for (int descriptor = 0; descriptor < selection->count; descriptor++) {
        for (size_t set = 0; set < SET_COUNT; set++) {
            struct file *file = descriptor_file(descriptor);

            if (!(selection->wanted[set][descriptor / 64] & BIT(descriptor % 64)))
                continue;
            if (!file)
                return -EBADF;
            if (file_poll(file, events[set]) & events[set]) {
                selection->ready[set][descriptor / 64] |= BIT(descriptor % 64);
                ready++;
            }
        }
    }
    return ready;
}

static s64 select_until(int count, const u64 sets[SET_COUNT], u64 deadline)
{
    struct selection selection = {.count = MIN(count, SELECT_LIMIT)};
    size_t size = align_up((u64)selection.count, 64) / 8;

    if (count < 0)
        return -EINVAL;
    for (size_t set = 0; set < SET_COUNT; set++) {
        if (sets[set] && !copy_from_user(selection.wanted[set], sets[set], size))
            return -EFAULT;
    }

    s64 result = scan_sets(&selection);
    while (!result && !(result = files_await_change(deadline)))
        result = scan_sets(&selection);
    result = result == -ETIMEDOUT ? 0 : result;

    for (size_t set = 0; result >= 0 && set < SET_COUNT; set++) {
        if (sets[set] && !copy_to_user(sets[set], selection.ready[set], size))
            return -EFAULT;
    }
    return result;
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
