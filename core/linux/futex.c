#include "core/linux/futex.h"

#include <linux/futex.h>

#include "core/base/clock.h"
#include "core/linux/clocks.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/memory/pages.h"
#include "core/space/user_copy.h"
#include "core/space/user_pages.h"

#define BUCKET_BITS  10
#define ROBUST_IS_PI BIT(0)

static struct list buckets[1 << BUCKET_BITS] JOB_STATE;

static struct list *bucket_of(u64 address)
{
    return &buckets[address * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS)];
}

/* Other threads change the word from ring 3 meanwhile, so it must be used atomically. */
static u32 *reach_word(u64 address, unsigned access)
{
    return address % sizeof(u32) ? NULL : (u32 *)user_pages_reach(address, access);
}

static s64 expect(u64 address, u32 value)
{
    const u32 *word = reach_word(address, MAPPING_READ);

    return !word ? -EFAULT : observe(*word) == value ? 0 : -EAGAIN;
}

/* A waker needs the kernel lock, so none can come between the test and the sleep. */
static s64 wait(u64 address, u32 value, u32 bits, u64 deadline)
{
    s64 error = expect(address, value);

    if (error)
        return error;
    this_task()->futex_address = address;
    this_task()->futex_bits = bits;

    enum wake_reason reason = signals_wait(bucket_of(address), deadline);
    if (reason == WAKE_SIGNAL)
        return deadline == TIME_NEVER ? -ERESTART_IF_ASKED : -ERESTART_UNHANDLED;
    return reason == WAKE_TIMEOUT ? -ETIMEDOUT : 0;
}

static s64 wake(u64 address, s32 limit, u32 bits)
{
    s64 woken = 0;

    list_for_each(struct task, task, bucket_of(address), thread.in_queue) {
        if (task->futex_address != address || !(task->futex_bits & bits))
            continue;
        sched_wake(&task->thread, WAKE_EVENT);
        if (++woken >= limit)
            break;
    }
    return woken;
}

static s64 requeue(u64 from, s32 wake_limit, u64 to, s32 move_limit)
{
    s64 woken = wake_limit > 0 ? wake(from, wake_limit, FUTEX_BITSET_MATCH_ANY) : 0, moved = 0;

    list_for_each(struct task, task, bucket_of(from), thread.in_queue) {
        if (task->futex_address != from || from == to || moved >= move_limit)
            continue;
        task->futex_address = to;
        list_remove(&task->thread.in_queue);
        list_append(bucket_of(to), &task->thread.in_queue);
        moved++;
    }
    return woken + moved;
}

static s64 timed_wait(u64 address, u32 operation, u32 value, u64 timeout, u32 bits)
{
    bool is_absolute = (operation & (u32)FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
    int clock = operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    u64 deadline;
    s64 error = deadline_from_user(timeout, clock, is_absolute, &deadline);

    return error ? error : wait(address, value, bits, deadline);
}

SYSCALL(futex, u64 address, u32 operation, u32 value, u64 timeout, u64 other, u32 extra)
{
    s64 error;

    if (address % sizeof(u32))
        return -EINVAL;
    switch (operation & (u32)FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
        return timed_wait(address, operation, value, timeout, FUTEX_BITSET_MATCH_ANY);
    case FUTEX_WAIT_BITSET:
        return extra ? timed_wait(address, operation, value, timeout, extra) : -EINVAL;
    case FUTEX_WAKE:
        return wake(address, (s32)value, FUTEX_BITSET_MATCH_ANY);
    case FUTEX_WAKE_BITSET:
        return extra ? wake(address, (s32)value, extra) : -EINVAL;
    case FUTEX_REQUEUE:
        return requeue(address, (s32)value, other, (s32)timeout);
    case FUTEX_CMP_REQUEUE:
        error = expect(address, extra);
        return error ? error : requeue(address, (s32)value, other, (s32)timeout);
    default:
        return syscall_unsupported(ENOSYS);
    }
}

SYSCALL(set_robust_list, u64 head, size_t size)
{
    if (size != sizeof(struct robust_list_head))
        return -EINVAL;
    this_task()->robust_list = head;
    return 0;
}

static void abandon(u64 address, u32 owner)
{
    u32 *word = reach_word(address, MAPPING_WRITE), seen = word ? observe(*word) : 0;

    while (word && (seen & FUTEX_TID_MASK) == owner) {
        if (__atomic_compare_exchange_n(word, &seen, (seen & FUTEX_WAITERS) | FUTEX_OWNER_DIED,
                                        false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
            wake(address, 1, FUTEX_BITSET_MATCH_ANY);
            return;
        }
    }
}

static void abandon_robust_futexes(const struct task *task)
{
    struct robust_list_head head;

    if (!task->robust_list || !get_user(&head, task->robust_list))
        return;

    u64 entry = (u64)head.list.next & ~ROBUST_IS_PI, next;
    for (int i = 0; i < ROBUST_LIST_LIMIT && entry != task->robust_list && get_user(&next, entry);
         i++) {
        abandon(entry + (u64)head.futex_offset, task->thread.id);
        entry = next & ~ROBUST_IS_PI;
    }
    if (head.list_op_pending)
        abandon(((u64)head.list_op_pending & ~ROBUST_IS_PI) + (u64)head.futex_offset,
                task->thread.id);
}

void futex_thread_ends(struct task *task)
{
    u32 *id = task->id_to_clear ? reach_word(task->id_to_clear, MAPPING_WRITE) : NULL;

    abandon_robust_futexes(task);
    if (id) {
        publish(*id, 0);
        wake(task->id_to_clear, 1, FUTEX_BITSET_MATCH_ANY);
    }
}
