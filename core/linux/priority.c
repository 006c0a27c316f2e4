/*
 * Nice values and scheduling policies. No wake-up preempts anybody, so SCHED_BATCH is the same as
 * SCHED_NORMAL. The real-time policies are refused, as by a Linux that has no time set aside for
 * them.
 */

#include <linux/sched.h>

#include "core/linux/clocks.h"
#include "core/linux/process.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"

#define PRIORITY_OF_NICE_0 20 /* getpriority() and RLIMIT_NICE count the other way, from 1 */
#define HIGHEST_REAL_TIME  99

static bool is_chosen(const struct task *task, int which, u32 who)
{
    const struct heritage *its = &task->process->inherited, *own = &this_process()->inherited;

    if (which == PRIO_PROCESS)
        return task->id == (who ?: this_task()->id);
    if (which == PRIO_PGRP)
        return its->group == (who ?: own->group);
    return its->credentials.user.real == (who ?: own->credentials.user.real);
}

SYSCALL(getpriority, int which, u32 who)
{
    s64 highest = -ESRCH;

    if (which < PRIO_PROCESS || which > PRIO_USER)
        return -EINVAL;
    list_for_each(struct thread, thread, &all_threads, in_all_threads) {
        if (is_chosen(task_of(thread), which, who))
            highest = MAX(highest, PRIORITY_OF_NICE_0 - thread->nice);
    }
    return highest;
}

static s64 set_nice(struct task *task, int nice)
{
    u64 allowed = task->process->inherited.limits[RLIMIT_NICE].rlim_cur;

    if (!may_act_on(task->process, CAP_SYS_NICE))
        return -EPERM;
    if (nice < task->thread.nice && (u64)(PRIORITY_OF_NICE_0 - nice) > allowed &&
        !is_capable(CAP_SYS_NICE))
        return -EACCES;
    task->thread.nice = nice;
    return 0;
}

SYSCALL(setpriority, int which, u32 who, int nice)
{
    bool found = false;
    s64 error = 0;

    if (which < PRIO_PROCESS || which > PRIO_USER)
        return -EINVAL;
    nice = MAX(nice, PRIO_MIN);
    nice = MIN(nice, PRIO_MAX - 1);
    list_for_each(struct thread, thread, &all_threads, in_all_threads) {
        if (is_chosen(task_of(thread), which, who)) {
            found = true;
            error = set_nice(task_of(thread), nice) ?: error;
        }
    }
    return found ? error : -ESRCH;
}

static s64 find_task(s32 id, struct task **task)
{
    *task = task_by_id(id);
    if (id < 0)
        return -EINVAL;
    return *task ? 0 : -ESRCH;
}

SYSCALL(sched_get_priority_max, int policy)
{
    if (policy == SCHED_FIFO || policy == SCHED_RR)
        return HIGHEST_REAL_TIME;
    return policy == SCHED_NORMAL || policy == SCHED_BATCH || policy == SCHED_IDLE ||
                   policy == SCHED_DEADLINE
               ? 0
               : -EINVAL;
}

SYSCALL(sched_get_priority_min, int policy)
{
    return MIN(sys_sched_get_priority_max(policy), 1);
}

SYSCALL(sched_getscheduler, s32 id)
{
    struct task *task;

    return find_task(id, &task) ?: task->scheduling_policy;
}

SYSCALL(sched_setscheduler, s32 id, int policy, u64 from)
{
    struct task *task;
    s64 error = from && policy >= 0 ? find_task(id, &task) : -EINVAL;
    int priority;

    if (error || !get_user(&priority, from))
        return error ?: -EFAULT;
    if (policy == SCHED_IDLE || policy & SCHED_RESET_ON_FORK)
        return syscall_unsupported(EINVAL);
    if (priority < MAX(sys_sched_get_priority_min(policy), 0) ||
        priority > sys_sched_get_priority_max(policy) || policy == SCHED_DEADLINE)
        return -EINVAL;
    if (priority || !may_act_on(task->process, CAP_SYS_NICE))
        return -EPERM;
    task->scheduling_policy = policy;
    return 0;
}

SYSCALL(sched_getparam, s32 id, u64 to)
{
    struct task *task;
    s64 error = to ? find_task(id, &task) : -EINVAL;

    return error || clear_user(to, sizeof(int)) ? error : -EFAULT;
}

SYSCALL(sched_setparam, s32 id, u64 from)
{
    s64 policy = sys_sched_getscheduler(id);

    return policy < 0 ? policy : sys_sched_setscheduler(id, (int)policy, from);
}

SYSCALL(sched_rr_get_interval, s32 id, u64 to)
{
    struct task *task;
    s64 error = find_task(id, &task);

    if (error)
        return error;

    struct timespec slice = timespec_of(sched_slice_ns(&task->thread));
    return put_user(to, &slice) ? 0 : -EFAULT;
}
