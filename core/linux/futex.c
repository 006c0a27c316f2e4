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

/* A futex as one call names it. */
struct futex {
    u64 address;
    struct futex_key key;
};

static struct futex futex_at(u64 address, bool is_private)
{
    const struct area *area = is_private ? NULL : area_at(&this_space()->areas, address);

    if (area && area->shared)
        return (struct futex){address, {area->content, area->offset + (address - area->start)}};
    return (struct futex){address, {this_space(), address}};
}

static struct list *bucket_of(struct futex_key key)
{
    return &buckets[((u64)key.owner + key.offset) * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS)];
}

static bool waits_on(const struct task *task, struct futex futex)
{
    return task->futex.owner == futex.key.owner && task->futex.offset == futex.key.offset;
}

/* Other threads change the word from ring 3 meanwhile, so it must be used atomically. */
static u32 *reach_word(u64 address, unsigned access)
{
    return address % sizeof(u32) ? NULL : (u32 *)user_pages_reach(this_space(), address, access);
}

static bool replace(u32 *word, u32 seen, u32 value)
{
    return __atomic_compare_exchange_n(word, &seen, value, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

static s64 expect(struct futex futex, u32 value)
{
    const u32 *word = reach_word(futex.address, MAPPING_READ);

    if (!word)
        return -EFAULT;
    return observe(*word) == value ? 0 : -EAGAIN;
}

static enum wake_reason sleep_on(struct futex futex, u32 bits, u64 deadline)
{
    this_task()->futex = futex.key;
    this_task()->futex_bits = bits;
    return signals_wait(bucket_of(futex.key), deadline);
}

/* A waker needs the kernel lock, so none can come between the test and the sleep. */
static s64 wait(struct futex futex, u32 value, u32 bits, u64 deadline)
{
    s64 error = bits ? expect(futex, value) : -EINVAL;

    if (error)
        return error;

    enum wake_reason reason = sleep_on(futex, bits, deadline);
    if (reason == WAKE_SIGNAL)
        return deadline == TIME_NEVER ? -ERESTART_IF_ASKED : -ERESTART_UNHANDLED;
    return reason == WAKE_TIMEOUT ? -ETIMEDOUT : 0;
}

static s64 wake(struct futex futex, s32 limit, u32 bits)
{
    s64 woken = 0;

    list_for_each(struct task, task, bucket_of(futex.key), thread.in_queue) {
        if (!waits_on(task, futex) || !(task->futex_bits & bits))
            continue;
        sched_wake(&task->thread, WAKE_EVENT);
        if (++woken >= limit)
            break;
    }
    return woken;
}

static s64 requeue(struct futex from, s32 wake_limit, struct futex to, s32 move_limit)
{
    s64 woken = wake_limit > 0 ? wake(from, wake_limit, FUTEX_BITSET_MATCH_ANY) : 0, moved = 0;

    list_for_each(struct task, task, bucket_of(from.key), thread.in_queue) {
        if (!waits_on(task, from) || waits_on(task, to) || moved >= move_limit)
            continue;
        task->futex = to.key;
        list_remove(&task->thread.in_queue);
        list_append(bucket_of(to.key), &task->thread.in_queue);
        moved++;
    }
    return woken + moved;
}

/* Of FUTEX_WAKE_OP: 12 bits, signed. */
static s32 operand_of(u32 encoded, unsigned lowest_bit)
{
    return (s32)(encoded << (20 - lowest_bit)) >> 20;
}

static s64 change_and_wake(struct futex first, s32 limit, struct futex second, s32 second_limit,
                           u32 encoded)
{
    u32 *word = reach_word(second.address, MAPPING_WRITE), operand = (u32)operand_of(encoded, 12);
    u64 operation = bit_field(encoded, 30, 28), comparison = bit_field(encoded, 27, 24);
    s32 old, other = operand_of(encoded, 0);

    if (operation > FUTEX_OP_XOR || comparison > FUTEX_OP_CMP_GE)
        return -ENOSYS;
    if (!word)
        return -EFAULT;
    if (encoded >> 28 & FUTEX_OP_OPARG_SHIFT)
        operand = 1u << operand % 32;
    for (bool done = false; !done;) {
        u32 seen = observe(*word);
        const u32 results[] = {operand, seen + operand, seen | operand, seen & ~operand,
                               seen ^ operand};

        old = (s32)seen;
        done = replace(word, seen, results[operation]);
    }

    const bool holds[] = {old == other, old != other,  (old < other),
                          old <= other, (old > other), old >= other};
    return wake(first, limit, FUTEX_BITSET_MATCH_ANY) +
           (holds[comparison] ? wake(second, second_limit, FUTEX_BITSET_MATCH_ANY) : 0);
}

/* All threads have one priority, so a priority-inheriting lock has only to name its owner. */
static s64 lock(struct futex futex, u64 deadline, bool only_try)
{
    for (u32 waiters = 0, id = this_task()->id;;) {
        u32 *word = reach_word(futex.address, MAPPING_WRITE);

        if (!word)
            return -EFAULT;

        u32 seen = observe(*word), owner = seen & FUTEX_TID_MASK;
        if (!owner && replace(word, seen, seen | id | waiters))
            return 0;
        if (owner == id)
            return -EDEADLK;
        if (owner && only_try)
            return -EAGAIN;
        if (!owner || !replace(word, seen, seen | FUTEX_WAITERS))
            continue;
        if (!task_by_id((s32)owner))
            return -ESRCH;

        enum wake_reason reason = sleep_on(futex, FUTEX_BITSET_MATCH_ANY, deadline);
        if (reason != WAKE_EVENT)
            return reason == WAKE_TIMEOUT ? -ETIMEDOUT : -ERESTART_ALWAYS;
        waiters = FUTEX_WAITERS; /* there may be more */
    }
}

static s64 unlock(struct futex futex)
{
    u32 *word = reach_word(futex.address, MAPPING_WRITE);

    if (!word)
        return -EFAULT;
    if ((observe(*word) & FUTEX_TID_MASK) != this_task()->id)
        return -EPERM;
    publish(*word, 0);
    wake(futex, 1, FUTEX_BITSET_MATCH_ANY);
    return 0;
}

static s64 read_deadline(u32 operation, u64 timeout, u64 *deadline)
{
    u32 command = operation & (u32)FUTEX_CMD_MASK;
    bool is_real_time = operation & FUTEX_CLOCK_REALTIME || command == FUTEX_LOCK_PI;

    return deadline_from_user(timeout, is_real_time ? CLOCK_REALTIME : CLOCK_MONOTONIC,
                              command != FUTEX_WAIT, deadline);
}

SYSCALL(futex, u64 address, u32 operation, u32 value, u64 timeout, u64 other_address, u32 extra)
{
    bool is_private = operation & FUTEX_PRIVATE_FLAG;
    struct futex futex = futex_at(address, is_private);
    u64 deadline;

    if (address % sizeof(u32))
        return -EINVAL;
    switch (operation & (u32)FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
        return read_deadline(operation, timeout, &deadline)
                   ?: wait(futex, value, FUTEX_BITSET_MATCH_ANY, deadline);
    case FUTEX_WAIT_BITSET:
        return read_deadline(operation, timeout, &deadline) ?: wait(futex, value, extra, deadline);
    case FUTEX_WAKE:
        return wake(futex, (s32)value, FUTEX_BITSET_MATCH_ANY);
    case FUTEX_WAKE_BITSET:
        return extra ? wake(futex, (s32)value, extra) : -EINVAL;
    case FUTEX_REQUEUE:
        return requeue(futex, (s32)value, futex_at(other_address, is_private), (s32)timeout);
    case FUTEX_CMP_REQUEUE:
        return expect(futex, extra)
                   ?: requeue(futex, (s32)value, futex_at(other_address, is_private), (s32)timeout);
    case FUTEX_WAKE_OP:
        return change_and_wake(futex, (s32)value, futex_at(other_address, is_private), (s32)timeout,
                               extra);
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
        return read_deadline(operation, timeout, &deadline) ?: lock(futex, deadline, false);
    case FUTEX_TRYLOCK_PI:
        return lock(futex, TIME_NEVER, true);
    case FUTEX_UNLOCK_PI:
        return unlock(futex);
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
    u32 *word = reach_word(address, MAPPING_WRITE);

    for (u32 seen = word ? observe(*word) : 0; (seen & FUTEX_TID_MASK) == owner;
         seen = observe(*word)) {
        if (replace(word, seen, (seen & FUTEX_WAITERS) | FUTEX_OWNER_DIED)) {
            wake(futex_at(address, false), 1, FUTEX_BITSET_MATCH_ANY);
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
        abandon(entry + (u64)head.futex_offset, task->id);
        entry = next & ~ROBUST_IS_PI;
    }
    if (head.list_op_pending)
        abandon(((u64)head.list_op_pending & ~ROBUST_IS_PI) + (u64)head.futex_offset, task->id);
}

void futex_thread_ends(struct task *task)
{
    bool can_be_seen = task->id_to_clear && this_space()->users > 1;
    u32 *id = can_be_seen ? reach_word(task->id_to_clear, MAPPING_WRITE) : NULL;

    abandon_robust_futexes(task);
    if (id) {
        publish(*id, 0);
        wake(futex_at(task->id_to_clear, false), 1, FUTEX_BITSET_MATCH_ANY);
    }
}
