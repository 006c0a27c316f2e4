/* The syscalls that send, block and wait for signals. */

#include "core/base/clock.h"
#include "core/linux/clocks.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"

SYSCALL(rt_sigaction, int number, u64 from, u64 to, size_t set_size)
{
    struct signal_action action;

    if (!signal_is_valid(number) || set_size != sizeof(u64) ||
        (from && (number == SIGKILL || number == SIGSTOP)))
        return -EINVAL;
    if ((from && !get_user(&action, from)) || (to && !put_user(to, &signal_actions[number])))
        return -EFAULT;
    if (from) {
        signal_actions[number] = action;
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
    if (from)
        signals_set_blocked(how == SIG_BLOCK ? old | set : how == SIG_UNBLOCK ? old & ~set : set);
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
    set &= ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP));
    if (!signal_take(set, &info)) {
        this_task()->awaited = set;

        enum wake_reason reason = signals_wait(NULL, deadline);
        this_task()->awaited = 0;
        if (!signal_take(set, &info))
            return reason == WAKE_TIMEOUT ? -EAGAIN : -ERESTART_UNHANDLED;
    }
    return !info_out || put_user(info_out, &info) ? info.si_signo : -EFAULT;
}

/* A `thread` of 0 is the whole process, and a signal of 0 only asks whether the target exists. */
static s64 send(s32 process_id, s32 thread, const siginfo_t *info)
{
    struct task *task = thread ? task_by_id(thread) : NULL;

    if (info->si_signo && !signal_is_valid(info->si_signo))
        return -EINVAL;
    if (process_id != FIRST_PROCESS_ID || (thread && !task))
        return -ESRCH;
    return info->si_signo ? signal_send(task, info) : 0;
}

SYSCALL(kill, s32 id, int number)
{
    siginfo_t info = signal_details(number, SI_USER);

    return send(id == 0 || id == -FIRST_PROCESS_ID ? FIRST_PROCESS_ID : id, 0, &info);
}

SYSCALL(tgkill, s32 process_id, s32 thread, int number)
{
    siginfo_t info = signal_details(number, SI_TKILL);

    return thread > 0 ? send(process_id, thread, &info) : -EINVAL;
}

SYSCALL(tkill, s32 thread, int number)
{
    return sys_tgkill(FIRST_PROCESS_ID, thread, number);
}

SYSCALL(rt_tgsigqueueinfo, s32 process_id, s32 thread, int number, u64 from)
{
    siginfo_t info;

    if (!get_user(&info, from))
        return -EFAULT;
    info.si_signo = number;
    return send(process_id, thread, &info);
}

SYSCALL(rt_sigqueueinfo, s32 process_id, int number, u64 from)
{
    return sys_rt_tgsigqueueinfo(process_id, 0, number, from);
}
