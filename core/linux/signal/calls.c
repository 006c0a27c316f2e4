/* The syscalls that send, block and wait for signals. */

#include "core/base/clock.h"
#include "core/linux/clocks.h"
#include "core/linux/pidfd.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"

SYSCALL(rt_sigaction, int number, u64 from, u64 to, size_t set_size)
{
    struct signal_action action;

    if (!signal_is_valid(number) || set_size != sizeof(u64) ||
        (from && (number == SIGKILL || number == SIGSTOP)))
        return -EINVAL;
    if ((from && !get_user(&action, from)) ||
        (to && !put_user(to, &this_process()->actions[number])))
        return -EFAULT;
    if (from) {
        this_process()->actions[number] = action;
        signal_action_changed(number);
    }
    return 0;
}

SYSCALL(rt_sigprocmask, int how, u64 from, u64 to, size_t set_size)
{
    u64 old = this_task()->blocked, set;

    if (set_size != sizeof(set) ||
        (from && how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK))
        return -EINVAL;
    if (from && !get_user(&set, from))
        return -EFAULT;
    if (from && how == SIG_SETMASK)
        signals_set_blocked(set);
    else if (from)
        signals_set_blocked(how == SIG_BLOCK ? old | set : old & ~set);
    return !to || put_user(to, &old) ? 0 : -EFAULT;
}

SYSCALL(rt_sigpending, u64 to)
{
    return put_user(to, &(u64){signals_pending() & this_task()->blocked}) ? 0 : -EFAULT;
}

SYSCALL(pause, void)
{
    signals_wait(NULL, TIME_NEVER);
    return -ERESTART_UNHANDLED;
}

SYSCALL(rt_sigsuspend, u64 from, size_t set_size)
{
    s64 error = from ? signals_block_for_call(from, set_size) : -EFAULT;

    return error ? error : sys_pause();
}

SYSCALL(rt_sigtimedwait, u64 from, u64 info_out, u64 timeout, size_t set_size)
{
    u64 set, deadline;
    s64 error = deadline_from_user(timeout, CLOCK_MONOTONIC, false, &deadline);
    siginfo_t info;

    if (error || set_size != sizeof(set))
        return error ? error : -EINVAL;
    if (!get_user(&set, from))
        return -EFAULT;
    set &= ~UNBLOCKABLE;
    if (!signal_take(set, &info)) {
        this_task()->awaited = set;

        enum wake_reason reason = signals_wait(NULL, deadline);
        this_task()->awaited = 0;
        if (!signal_take(set, &info))
            return reason == WAKE_TIMEOUT ? -EAGAIN : -ERESTART_UNHANDLED;
    }
    return !info_out || put_user(info_out, &info) ? info.si_signo : -EFAULT;
}

/* A signal of 0 only asks whether the target exists. */
static bool can_be_sent(int number)
{
    return !number || signal_is_valid(number);
}

/* Anybody in its session may continue a process. */
static bool may_signal(const struct process *process, const siginfo_t *info)
{
    return may_act_on(process, CAP_KILL) ||
           (info->si_signo == SIGCONT &&
            process->inherited.session == this_process()->inherited.session);
}

/* The id of any of its threads will do. */
static s64 send_to_process(s32 id, const siginfo_t *info)
{
    struct process *process = id > 0 ? process_by_id(id) : NULL;
    const struct task *task = id > 0 && !process ? task_by_id(id) : NULL;

    if (!process && !task)
        return -ESRCH;
    if (!can_be_sent(info->si_signo))
        return -EINVAL;
    process = process ?: task->process;
    return may_signal(process, info) ? signal_process(process, info) : -EPERM;
}

/* A `process_id` of 0 is that of the thread, whatever it is. */
static s64 send_to_thread(s32 process_id, s32 thread, const siginfo_t *info)
{
    if (thread <= 0 || !can_be_sent(info->si_signo))
        return -EINVAL;

    struct task *task = task_by_id(thread);
    if (!task || (process_id && task->process->id != (u32)process_id))
        return -ESRCH;
    return may_signal(task->process, info) ? signal_task(task, info) : -EPERM;
}

/* A `group` of 0 is everybody but the caller. It is enough that one can be reached. */
static s64 send_to_group(u32 group, const siginfo_t *info)
{
    bool found = false, reached = false;

    for_each_process(process) {
        if (group ? process->inherited.group != group : process == this_process())
            continue;
        found = true;
        if (may_signal(process, info)) {
            reached = true;
            signal_process(process, info);
        }
    }
    if (!found)
        return -ESRCH;
    return reached || !group ? 0 : -EPERM;
}

SYSCALL(kill, s32 id, int number)
{
    siginfo_t info = signal_details(number, SI_USER);

    if (id > 0)
        return send_to_process(id, &info);
    if (!can_be_sent(number))
        return -EINVAL;
    if (id == -1)
        return send_to_group(0, &info);
    return send_to_group(id ? -(u32)id : this_process()->inherited.group, &info);
}

SYSCALL(tgkill, s32 process_id, s32 thread, int number)
{
    siginfo_t info = signal_details(number, SI_TKILL);

    return process_id > 0 ? send_to_thread(process_id, thread, &info) : -EINVAL;
}

SYSCALL(tkill, s32 thread, int number)
{
    siginfo_t info = signal_details(number, SI_TKILL);

    return send_to_thread(0, thread, &info);
}

/* Only to itself may a process pose as the kernel, or as kill(). */
static s64 read_details(siginfo_t *info, u64 from, int number, u32 process_id)
{
    if (!get_user(info, from))
        return -EFAULT;
    info->si_signo = number;
    if (process_id != this_process()->id && (info->si_code >= 0 || info->si_code == SI_TKILL))
        return -EPERM;
    return 0;
}

SYSCALL(rt_tgsigqueueinfo, s32 process_id, s32 thread, int number, u64 from)
{
    siginfo_t info;

    if (process_id <= 0)
        return -EINVAL;
    return read_details(&info, from, number, (u32)process_id)
               ?: send_to_thread(process_id, thread, &info);
}

SYSCALL(rt_sigqueueinfo, s32 process_id, int number, u64 from)
{
    siginfo_t info;

    return read_details(&info, from, number, (u32)process_id) ?: send_to_process(process_id, &info);
}

SYSCALL(pidfd_send_signal, int descriptor, int number, u64 from, u32 flags)
{
    const struct process *process = pidfd_process(descriptor);
    siginfo_t info = signal_details(number, SI_USER);

    if (flags)
        return -EINVAL;
    if (!process)
        return -EBADF;

    s64 error = from ? read_details(&info, from, number, process->id) : 0;
    return error ?: send_to_process((s32)process->id, &info);
}
