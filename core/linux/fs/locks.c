#include "core/linux/fs/locks.h"

#include "core/base/clock.h"
#include "core/base/job_state.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"

#include <linux/fs.h>

#define LAST_OFFSET INT64_MAX
#define NO_PROCESS  (-1)

struct lock {
    struct list_link link; /* among its node's; or among the awaited */
    struct node *node;
    const void *owner;
    s32 process_id; /* NO_PROCESS if the owner is a file */
    bool is_flock;  /* those and the other kinds do not see each other */
    short type;     /* F_RDLCK or F_WRLCK; a request may also be F_UNLCK */
    u64 first, last;
};

/* The record locks that threads are waiting for. */
static struct list awaited JOB_STATE;

static bool overlap(const struct lock *one, const struct lock *other)
{
    return one->first <= other->last && other->first <= one->last;
}

static const struct lock *find_obstacle(const struct lock *wanted)
{
    list_for_each(struct lock, lock, &wanted->node->locks, link) {
        if (wanted->type != F_UNLCK && lock->owner != wanted->owner &&
            lock->is_flock == wanted->is_flock && overlap(lock, wanted) &&
            (lock->type == F_WRLCK || wanted->type == F_WRLCK))
            return lock;
    }
    return NULL;
}

static const struct lock *find_obstacle_of(const void *owner)
{
    list_for_each(struct lock, wanted, &awaited, link) {
        if (wanted->owner == owner)
            return find_obstacle(wanted);
    }
    return NULL;
}

/* The count ends a walk into a cycle that the caller is not part of. */
static bool would_deadlock(const struct lock *wanted)
{
    const struct lock *obstacle = find_obstacle(wanted);

    for (size_t i = 0; obstacle && i < process_count; i++) {
        if (obstacle->owner == wanted->owner)
            return true;
        obstacle = find_obstacle_of(obstacle->owner);
    }
    return false;
}

static void drop(struct lock *lock)
{
    list_remove(&lock->link);
    heap_free(lock);
}

static bool are_kin(const struct lock *one, const struct lock *other)
{
    return one->owner == other->owner && one->is_flock == other->is_flock;
}

/* A node's locks are in the order of their starts. */
static bool insert(struct lock model)
{
    struct lock *lock = heap_alloc(sizeof(*lock));
    struct list_link *next = model.node->locks.first;

    if (!lock)
        return false;
    while (next && container_of(next, struct lock, link)->first <= model.first)
        next = next->next;
    *lock = model;
    list_insert(&model.node->locks, &lock->link, next);
    return true;
}

/* Leaves what lies outside `hole`. */
static bool cut(struct lock *lock, const struct lock *hole)
{
    struct lock rest = *lock;

    rest.first = hole->last + 1;
    if (lock->last > hole->last && !insert(rest))
        return false;
    if (lock->first < hole->first)
        lock->last = hole->first - 1;
    else
        drop(lock);
    return true;
}

/* It replaces what its owner has in that range, and swallows neighbours of its own type. */
static s64 apply(struct lock wanted)
{
    if (wanted.type != F_UNLCK && !heap_has_plenty())
        return -ENOLCK;
    sched_wake_all(&wanted.node->lock_waiters);
    list_for_each(struct lock, lock, &wanted.node->locks, link) {
        if (!are_kin(lock, &wanted) || lock->first > wanted.last + 1 ||
            wanted.first > lock->last + 1)
            continue;
        if (lock->type == wanted.type) {
            wanted.first = MIN(wanted.first, lock->first);
            wanted.last = MAX(wanted.last, lock->last);
            drop(lock);
        } else if (overlap(lock, &wanted) && !cut(lock, &wanted)) {
            return -ENOLCK;
        }
    }
    return wanted.type == F_UNLCK || insert(wanted) ? 0 : -ENOLCK;
}

static s64 await_change(struct lock *wanted)
{
    if (wanted->process_id != NO_PROCESS) {
        if (would_deadlock(wanted))
            return -EDEADLK;
        list_append(&awaited, &wanted->link);
    }

    enum wake_reason reason = signals_wait(&wanted->node->lock_waiters, TIME_NEVER);
    list_remove(&wanted->link);
    return reason == WAKE_SIGNAL ? -ERESTART_IF_ASKED : 0;
}

static s64 take(int descriptor, struct lock wanted, bool may_wait)
{
    struct file *file = file_hold(descriptor_file(descriptor));
    s64 error = 0;

    while (!error && find_obstacle(&wanted))
        error = may_wait ? await_change(&wanted) : -EAGAIN;

    /* If another thread has closed it meanwhile, nothing would ever release a record lock. */
    if (!error && wanted.owner != file && descriptor_file(descriptor) != file)
        error = -EBADF;
    error = error ?: apply(wanted);
    file_release(file);
    return error;
}

void locks_release(struct node *node, const void *owner)
{
    list_for_each(struct lock, lock, &node->locks, link) {
        if (lock->owner == owner) {
            drop(lock);
            sched_wake_all(&node->lock_waiters);
        }
    }
}

/* A length of 0 reaches to the end, and a negative one backwards. */
static s64 find_range(const struct file *file, const struct flock *asked, struct lock *lock)
{
    const u64 origins[] = {
        [SEEK_SET] = 0, [SEEK_CUR] = file->position, [SEEK_END] = file->node->content.size};
    s64 start;

    if ((u16)asked->l_whence >= ARRAY_SIZE(origins))
        return -EINVAL;
    if (__builtin_add_overflow((s64)origins[asked->l_whence], asked->l_start, &start))
        return -EOVERFLOW;
    if (start < 0 || start + MIN(asked->l_len, 0) < 0)
        return -EINVAL;
    if (asked->l_len > 0 && asked->l_len - 1 > LAST_OFFSET - start)
        return -EOVERFLOW;
    lock->first = (u64)(start + MIN(asked->l_len, 0));
    lock->last = asked->l_len ? (u64)start + (u64)MAX(asked->l_len, 0) - 1 : LAST_OFFSET;
    return 0;
}

static s64 describe(const struct lock *obstacle, struct flock *answer, u64 to)
{
    answer->l_type = F_UNLCK;
    if (obstacle) {
        answer->l_type = obstacle->type;
        answer->l_whence = SEEK_SET;
        answer->l_start = (s64)obstacle->first;
        answer->l_len =
            obstacle->last == LAST_OFFSET ? 0 : (s64)(obstacle->last - obstacle->first + 1);
        answer->l_pid = obstacle->process_id;
    }
    return put_user(to, answer) ? 0 : -EFAULT;
}

s64 locks_control(int descriptor, u32 command, u64 argument)
{
    struct file *file = descriptor_file(descriptor);
    bool is_of_file = command >= F_OFD_GETLK;
    struct flock asked;

    if (!file)
        return -EBADF;
    if (!get_user(&asked, argument))
        return -EFAULT;

    struct lock wanted = {
        .node = file->node,
        .owner = is_of_file ? (void *)file : &this_process()->descriptors,
        .process_id = is_of_file ? NO_PROCESS : (s32)this_process()->id,
        .type = asked.l_type,
    };
    s64 error = find_range(file, &asked, &wanted);
    if (error || (u16)wanted.type > F_UNLCK || (is_of_file && asked.l_pid))
        return error ?: -EINVAL;
    if (command == F_GETLK || command == F_OFD_GETLK)
        return wanted.type == F_UNLCK ? -EINVAL
                                      : describe(find_obstacle(&wanted), &asked, argument);
    if ((wanted.type == F_RDLCK && !file_is_readable(file)) ||
        (wanted.type == F_WRLCK && !file_is_writable(file)))
        return -EBADF;
    return take(descriptor, wanted, command == F_SETLKW || command == F_OFD_SETLKW);
}

SYSCALL(flock, int descriptor, u32 operation)
{
    u32 kind = operation & ~(u32)LOCK_NB;
    struct file *file = descriptor_file(descriptor);

    if (kind != LOCK_SH && kind != LOCK_EX && kind != LOCK_UN)
        return -EINVAL;
    if (!file)
        return -EBADF;

    struct lock wanted = {
        .node = file->node,
        .owner = file,
        .process_id = NO_PROCESS,
        .is_flock = true,
        .type = F_UNLCK,
        .last = LAST_OFFSET,
    };

    /* The old one goes first, or two readers that both want to write would wait for ever. */
    apply(wanted);
    wanted.type = kind == LOCK_SH ? F_RDLCK : F_WRLCK;
    return kind == LOCK_UN ? 0 : take(descriptor, wanted, !(operation & LOCK_NB));
}
