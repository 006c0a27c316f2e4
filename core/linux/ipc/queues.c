/* System V message queues. */

#include <linux/msg.h>

#include "core/base/clock.h"
#include "core/base/job_state.h"
#include "core/linux/fs/lookup.h"
#include "core/linux/ipc/object.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"

struct letter {
    struct list_link link;
    size_t size;
    long type; /* from here on, as the program has it */
    u8 text[];
};

struct queue {
    struct ipc_object object;
    struct list letters, waiters;
    struct msqid64_ds status; /* but for what the object has */
};

static struct list queues JOB_STATE;

static struct queue *queue_of(const struct ipc_object *object)
{
    return (struct queue *)object;
}

static s64 create(u64 size, struct ipc_object **object)
{
    struct queue *queue = heap_alloc(sizeof(*queue));

    if (!queue)
        return -ENOMEM;
    queue->status.msg_qbytes = size;
    *object = &queue->object;
    return 0;
}

static void remove(struct ipc_object *object)
{
    sched_wake_all(&queue_of(object)->waiters);
    list_for_each(struct letter, letter, &queue_of(object)->letters, link)
        heap_free(letter);
    list_remove(&object->link);
    heap_free(object);
}

static s64 describe(const struct ipc_object *object, u64 to)
{
    struct msqid64_ds status = queue_of(object)->status;

    status.msg_perm = object->rights;
    status.msg_ctime = object->change_time;
    return put_user(to, &status) ? 0 : -EFAULT;
}

static s64 set_capacity(struct ipc_object *object, u64 from)
{
    struct msqid64_ds wanted;

    if (!get_user(&wanted, from))
        return -EFAULT;
    if (wanted.msg_qbytes > MSGMNB && !is_capable(CAP_SYS_RESOURCE))
        return -EPERM;
    queue_of(object)->status.msg_qbytes = wanted.msg_qbytes;
    sched_wake_all(&queue_of(object)->waiters);
    return 0;
}

const struct ipc_kind queue_kind = {
    .objects = &queues,
    .most = MSGMNI,
    .create = create,
    .remove = remove,
    .describe = describe,
    .set = set_capacity,
};

SYSCALL(msgget, int key, int flags)
{
    return ipc_get(&queue_kind, key, MSGMNB, flags);
}

SYSCALL(msgctl, int id, int command, u64 argument)
{
    return ipc_control(&queue_kind, id, command, argument);
}

/* If it returns 0, the queue is still there. */
static s64 await_change(struct ipc_object *object)
{
    int id = object->id;

    if (signals_wait(&queue_of(object)->waiters, TIME_NEVER) == WAKE_SIGNAL)
        return -ERESTART_UNHANDLED;
    return ipc_find(&queue_kind, id, 0, &object) ? -EIDRM : 0;
}

/* Empty letters must not pile up without end either. */
static bool has_room(const struct msqid64_ds *status, size_t size)
{
    return status->msg_cbytes + size <= status->msg_qbytes && status->msg_qnum < status->msg_qbytes;
}

SYSCALL(msgsnd, int id, u64 from, size_t size, int flags)
{
    struct ipc_object *object;
    long type;

    if (!get_user(&type, from))
        return -EFAULT;

    s64 error = size > MSGMAX || type < 1 ? -EINVAL : ipc_find(&queue_kind, id, MAY_WRITE, &object);
    while (!error && !has_room(&queue_of(object)->status, size))
        error = flags & IPC_NOWAIT ? -EAGAIN : await_change(object);
    if (error)
        return error;

    struct queue *queue = queue_of(object);
    struct letter *letter = heap_has_plenty() ? heap_alloc(sizeof(*letter) + size) : NULL;
    if (!letter)
        return -ENOMEM;
    if (!copy_from_user(letter->text, from + sizeof(type), size)) {
        heap_free(letter);
        return -EFAULT;
    }
    letter->type = type;
    letter->size = size;
    list_append(&queue->letters, &letter->link);
    queue->status.msg_cbytes += size;
    queue->status.msg_qnum++;
    queue->status.msg_lspid = (int)this_process()->id;
    queue->status.msg_stime = ipc_now();
    sched_wake_all(&queue->waiters);
    return 0;
}

/* A type of 0 is any, and a negative one asks for the lowest up to its magnitude. */
static struct letter *choose(const struct queue *queue, long type, bool any_other)
{
    struct letter *lowest = NULL;

    list_for_each(struct letter, letter, &queue->letters, link) {
        if (!type || (type > 0 && (letter->type == type) != any_other))
            return letter;
        if (type < 0 && -letter->type >= type && (!lowest || letter->type < lowest->type))
            lowest = letter;
    }
    return lowest;
}

SYSCALL(msgrcv, int id, u64 to, s64 room, long type, int flags)
{
    struct ipc_object *object;

    if (flags & MSG_COPY)
        return syscall_unsupported(ENOSYS);

    s64 error = room < 0 ? -EINVAL : ipc_find(&queue_kind, id, MAY_READ, &object);
    while (!error && !choose(queue_of(object), type, flags & MSG_EXCEPT))
        error = flags & IPC_NOWAIT ? -ENOMSG : await_change(object);
    if (error)
        return error;

    struct queue *queue = queue_of(object);
    struct letter *letter = choose(queue, type, flags & MSG_EXCEPT);
    size_t size = MIN(letter->size, (size_t)room);
    if (size < letter->size && !(flags & MSG_NOERROR))
        return -E2BIG;
    if (!copy_to_user(to, &letter->type, sizeof(letter->type) + size))
        return -EFAULT;
    queue->status.msg_cbytes -= letter->size;
    queue->status.msg_qnum--;
    queue->status.msg_lrpid = (int)this_process()->id;
    queue->status.msg_rtime = ipc_now();
    list_remove(&letter->link);
    heap_free(letter);
    sched_wake_all(&queue->waiters);
    return (s64)size;
}
