#include "core/linux/ipc/semaphores.h"

#include <linux/sem.h>

#include "core/base/job_state.h"
#include "core/linux/clocks.h"
#include "core/linux/fs/lookup.h"
#include "core/linux/ipc/object.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"

#define MUST_WAIT 1

struct semaphore {
    int value;
    u32 last_user;
};

struct semaphore_set {
    struct ipc_object object;
    struct list requests; /* that wait, oldest first */
    struct list undos;
    long operation_time;
    size_t count;
    struct semaphore semaphores[];
};

/* What to add to each of a set's semaphores when the process ends. */
struct undo {
    struct list_link link;
    const struct process *process;
    int amounts[];
};

/* One call. Whoever makes it possible also carries it out, so that it misses no passing value. */
struct request {
    struct list_link link;
    struct list sleeper;
    u32 process_id;
    struct undo *undo;
    s64 result;
    const struct sembuf *obstacle;
    size_t count;
    struct sembuf steps[SEMOPM];
};

static struct list sets JOB_STATE;

static struct semaphore_set *set_of(const struct ipc_object *object)
{
    return (struct semaphore_set *)object;
}

static void shift(struct semaphore_set *set, const struct request *request,
                  const struct sembuf *step, int amount)
{
    set->semaphores[step->sem_num].value += amount;
    if (step->sem_flg & SEM_UNDO)
        request->undo->amounts[step->sem_num] -= amount;
}

static s64 check_step(const struct semaphore_set *set, const struct request *request,
                      const struct sembuf *step)
{
    int value = set->semaphores[step->sem_num].value + step->sem_op;
    int owed = step->sem_flg & SEM_UNDO ? request->undo->amounts[step->sem_num] - step->sem_op : 0;

    if (value < 0 || (value && !step->sem_op))
        return step->sem_flg & IPC_NOWAIT ? -EAGAIN : MUST_WAIT;
    return value > SEMVMX || owed > SEMAEM || owed < -SEMAEM - 1 ? -ERANGE : 0;
}

/* All of its steps, or none. */
static s64 attempt(struct semaphore_set *set, struct request *request)
{
    const struct sembuf *steps = request->steps;

    for (size_t done = 0; done < request->count; done++) {
        s64 result = check_step(set, request, &steps[done]);

        if (result) {
            request->obstacle = &steps[done];
            while (done--)
                shift(set, request, &steps[done], -steps[done].sem_op);
            return result;
        }
        shift(set, request, &steps[done], steps[done].sem_op);
    }
    for (size_t i = 0; i < request->count; i++)
        set->semaphores[steps[i].sem_num].last_user = request->process_id;
    set->operation_time = ipc_now();
    return 0;
}

static void finish(struct request *request, s64 result)
{
    request->result = result;
    list_remove(&request->link);
    sched_wake_all(&request->sleeper);
}

/* After any change. One request may clear the way for an older one. */
static void serve_requests(struct semaphore_set *set)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        list_for_each(struct request, request, &set->requests, link) {
            s64 result = attempt(set, request);

            if (result != MUST_WAIT)
                finish(request, result);
            has_changed |= !result;
        }
    }
}

static struct undo *find_undo(const struct semaphore_set *set, const struct process *process)
{
    list_for_each(struct undo, undo, &set->undos, link) {
        if (undo->process == process)
            return undo;
    }
    return NULL;
}

static struct undo *own_undo(struct semaphore_set *set)
{
    struct undo *undo = find_undo(set, this_process());

    if (undo || !heap_has_plenty())
        return undo;
    undo = heap_alloc(sizeof(*undo) + set->count * sizeof(undo->amounts[0]));
    if (undo) {
        undo->process = this_process();
        list_append(&set->undos, &undo->link);
    }
    return undo;
}

void semaphores_undo(const struct process *process)
{
    list_for_each(struct ipc_object, object, &sets, link) {
        struct semaphore_set *set = set_of(object);
        struct undo *undo = find_undo(set, process);

        if (!undo)
            continue;
        for (size_t i = 0; i < set->count; i++) {
            int value = MAX(set->semaphores[i].value + undo->amounts[i], 0);

            if (undo->amounts[i])
                set->semaphores[i] = (struct semaphore){MIN(value, SEMVMX), process->id};
        }
        list_remove(&undo->link);
        heap_free(undo);
        serve_requests(set);
    }
}

static s64 create(u64 count, struct ipc_object **object)
{
    if (!count || count > SEMMSL)
        return -EINVAL;

    struct semaphore_set *set = heap_alloc(sizeof(*set) + count * sizeof(set->semaphores[0]));
    if (!set)
        return -ENOMEM;
    set->count = count;
    *object = &set->object;
    return 0;
}

static u64 size_of(const struct ipc_object *object)
{
    return set_of(object)->count;
}

static void remove(struct ipc_object *object)
{
    list_for_each(struct request, request, &set_of(object)->requests, link)
        finish(request, -EIDRM);
    list_for_each(struct undo, undo, &set_of(object)->undos, link)
        heap_free(undo);
    list_remove(&object->link);
    heap_free(object);
}

static s64 describe(const struct ipc_object *object, u64 to)
{
    struct semid64_ds status = {
        .sem_perm = object->rights,
        .sem_otime = set_of(object)->operation_time,
        .sem_ctime = object->change_time,
        .sem_nsems = set_of(object)->count,
    };

    return put_user(to, &status) ? 0 : -EFAULT;
}

const struct ipc_kind semaphore_kind = {
    .objects = &sets,
    .most = SEMMNI,
    .create = create,
    .size_of = size_of,
    .remove = remove,
    .describe = describe,
};

SYSCALL(semget, int key, u32 count, int flags)
{
    return ipc_get(&semaphore_kind, key, count, flags);
}

static s64 prepare(struct request *request, int id, struct ipc_object **object)
{
    bool alters = false, undoes = false;
    size_t highest = 0;

    for (size_t i = 0; i < request->count; i++) {
        alters |= request->steps[i].sem_op != 0;
        undoes |= (request->steps[i].sem_flg & SEM_UNDO) != 0;
        highest = MAX(highest, request->steps[i].sem_num);
    }

    s64 error = ipc_find(&semaphore_kind, id, alters ? MAY_WRITE : MAY_READ, object);
    if (error || highest >= set_of(*object)->count)
        return error ?: -EFBIG;
    request->undo = undoes ? own_undo(set_of(*object)) : NULL;
    return undoes && !request->undo ? -ENOMEM : 0;
}

SYSCALL(semtimedop, int id, u64 from, u32 count, u64 timeout)
{
    struct request request = {.process_id = this_process()->id, .count = count};
    struct ipc_object *object;
    u64 deadline;

    if (!count || count > SEMOPM)
        return count ? -E2BIG : -EINVAL;
    if (!copy_from_user(request.steps, from, count * sizeof(request.steps[0])))
        return -EFAULT;

    s64 error = deadline_from_user(timeout, CLOCK_MONOTONIC, false, &deadline)
                    ?: prepare(&request, id, &object);
    if (error)
        return error;
    request.result = attempt(set_of(object), &request);
    if (!request.result)
        serve_requests(set_of(object));
    if (request.result != MUST_WAIT)
        return request.result;
    list_append(&set_of(object)->requests, &request.link);

    enum wake_reason reason = signals_wait(&request.sleeper, deadline);
    list_remove(&request.link);
    if (request.result != MUST_WAIT)
        return request.result;
    return reason == WAKE_TIMEOUT ? -EAGAIN : -ERESTART_UNHANDLED;
}

SYSCALL(semop, int id, u64 from, u32 count)
{
    return sys_semtimedop(id, from, count, 0);
}

static void set_value(struct semaphore_set *set, size_t index, int value)
{
    set->semaphores[index] = (struct semaphore){value, this_process()->id};
    set->object.change_time = ipc_now();
    list_for_each(struct undo, undo, &set->undos, link)
        undo->amounts[index] = 0;
}

static s64 set_all(struct semaphore_set *set, u64 from)
{
    u16 *values = heap_alloc(set->count * sizeof(*values));
    s64 error = -ENOMEM;

    if (values)
        error = copy_from_user(values, from, set->count * sizeof(*values)) ? 0 : -EFAULT;
    for (size_t i = 0; !error && i < set->count; i++)
        error = values[i] > SEMVMX ? -ERANGE : 0;
    for (size_t i = 0; !error && i < set->count; i++)
        set_value(set, i, values[i]);
    heap_free(values);
    serve_requests(set);
    return error;
}

static s64 get_all(const struct semaphore_set *set, u64 to)
{
    for (size_t i = 0; i < set->count; i++) {
        if (!put_user(to + i * sizeof(u16), &(u16){(u16)set->semaphores[i].value}))
            return -EFAULT;
    }
    return 0;
}

static s64 count_waiting(const struct semaphore_set *set, size_t index, bool for_zero)
{
    s64 count = 0;

    list_for_each(struct request, request, &set->requests, link)
        count += request->obstacle->sem_num == index && !request->obstacle->sem_op == for_zero;
    return count;
}

SYSCALL(semctl, int id, u32 index, int command, u64 argument)
{
    struct ipc_object *object;

    if (command < GETPID || command > SETALL)
        return ipc_control(&semaphore_kind, id, command, argument);

    s64 error = ipc_find(&semaphore_kind, id, command >= SETVAL ? MAY_WRITE : MAY_READ, &object);
    if (error)
        return error;

    struct semaphore_set *set = set_of(object);
    if (command == GETALL || command == SETALL)
        return command == GETALL ? get_all(set, argument) : set_all(set, argument);
    if (index >= set->count)
        return -EINVAL;
    switch (command) {
    case GETPID:
        return set->semaphores[index].last_user;
    case GETVAL:
        return set->semaphores[index].value;
    case SETVAL:
        if ((u32)argument > SEMVMX)
            return -ERANGE;
        set_value(set, index, (int)argument);
        serve_requests(set);
        return 0;
    default:
        return count_waiting(set, index, command == GETZCNT);
    }
}
