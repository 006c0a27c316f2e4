#include "core/linux/wait.h"

#include <linux/wait.h>

#include "core/base/clock.h"
#include "core/linux/clocks.h"
#include "core/linux/limits.h"
#include "core/linux/pidfd.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"

#define WHICH_CHILDREN   ((u32)(__WNOTHREAD | __WCLONE | __WALL))
#define STATUS_STOPPED   0x7f
#define STATUS_CONTINUED 0xffff

struct wish {
    int kind; /* P_ALL, P_PID or P_PGID */
    u32 id, options;
    u64 usage_out;
};

static siginfo_t details_of(const struct process *child, int number)
{
    siginfo_t info = signal_details(number, child->news.code);

    info.si_pid = (int)child->id;
    info.si_uid = child->inherited.credentials.user.real;
    info.si_status = child->news.status;
    info.si_utime = (long)clock_ticks_of(usage_of(child).time);
    return info;
}

static bool leaves_no_zombies(const struct process *parent)
{
    const struct signal_action *action = &parent->actions[SIGCHLD];

    return action->handler == HANDLER_IGNORE || action->flags & SA_NOCLDWAIT;
}

void wait_report(struct process *child, struct process_news news)
{
    struct process *parent = child->parent;
    bool has_ended = process_is_zombie(child);
    int number = has_ended ? child->exit_signal : SIGCHLD;

    child->news = news;
    if (parent) {
        siginfo_t info = details_of(child, number);

        if (number && (has_ended || !(parent->actions[SIGCHLD].flags & SA_NOCLDSTOP)))
            signal_process(parent, &info);
        sched_wake_all(&parent->waiters);
    }
    if (has_ended && (!parent || (number == SIGCHLD && leaves_no_zombies(parent))))
        process_reap(child);
}

static bool is_wished_for(const struct process *child, const struct wish *wish)
{
    bool is_clone = child->exit_signal != SIGCHLD;

    if (!(wish->options & __WALL) && is_clone != !!(wish->options & __WCLONE))
        return false;
    if (wish->kind == P_PGID)
        return child->inherited.group == wish->id;
    return wish->kind == P_ALL || child->id == wish->id;
}

static bool has_news(const struct process *child, u32 options)
{
    if (process_is_zombie(child))
        return options & WEXITED;
    return (child->news.code == CLD_STOPPED && options & WSTOPPED) ||
           (child->news.code == CLD_CONTINUED && options & WCONTINUED);
}

static s64 take_news(struct process *child, const struct wish *wish, siginfo_t *info)
{
    struct process *parent = child->parent;
    struct usage usage = usage_sum(usage_of(child), child->children_usage);
    u64 peak_memory = MAX(process_peak_memory(child), child->children_peak_memory);

    *info = details_of(child, SIGCHLD);
    if (!(wish->options & WNOWAIT) && process_is_zombie(child)) {
        parent->children_usage = usage_sum(parent->children_usage, usage);
        parent->children_peak_memory = MAX(parent->children_peak_memory, peak_memory);
        process_reap(child);
    } else if (!(wish->options & WNOWAIT)) {
        child->news.code = 0;
    }
    return !wish->usage_out || usage_put(wish->usage_out, usage, peak_memory) ? 0 : -EFAULT;
}

/* `info` is left empty if WNOHANG finds nothing. */
static s64 wait_for(const struct wish *wish, siginfo_t *info)
{
    struct process *parent = this_process();

    *info = signal_details(0, SI_KERNEL);
    info->si_code = 0;
    for (bool is_interrupted = false;;) {
        bool has_child = false;

        list_for_each(struct process, child, &parent->children, in_parent) {
            if (!is_wished_for(child, wish))
                continue;
            if (has_news(child, wish->options))
                return take_news(child, wish, info);
            has_child |= !process_is_zombie(child);
        }
        if (!has_child)
            return -ECHILD;
        if (wish->options & WNOHANG)
            return 0;
        if (is_interrupted) /* only now: the signal may be the very SIGCHLD */
            return -ERESTART_IF_ASKED;
        is_interrupted = signals_wait(&parent->waiters, TIME_NEVER) == WAKE_SIGNAL;
    }
}

static int status_word(const siginfo_t *info)
{
    switch (info->si_code) {
    case CLD_EXITED:
        return info->si_status << 8;
    case CLD_STOPPED:
        return info->si_status << 8 | STATUS_STOPPED;
    case CLD_CONTINUED:
        return STATUS_CONTINUED;
    default:
        return info->si_status;
    }
}

SYSCALL(wait4, s32 id, u64 status_out, u32 options, u64 usage_out)
{
    struct wish wish = {P_PID, (u32)id, options | WEXITED, usage_out};
    siginfo_t info;

    if (options & ~(WNOHANG | WUNTRACED | WCONTINUED | WHICH_CHILDREN))
        return -EINVAL;
    if (id == -1) {
        wish.kind = P_ALL;
    } else if (id <= 0) {
        wish.kind = P_PGID;
        wish.id = id ? -(u32)id : this_process()->inherited.group;
    }

    s64 error = wait_for(&wish, &info);
    if (error || !info.si_pid)
        return error;
    return !status_out || put_user(status_out, &(int){status_word(&info)}) ? info.si_pid : -EFAULT;
}

SYSCALL(waitid, int kind, s32 id, u64 info_out, u32 options, u64 usage_out)
{
    const u32 events = WEXITED | WSTOPPED | WCONTINUED;
    struct wish wish = {kind, (u32)id, options, usage_out};
    bool must_not_block = false;
    siginfo_t info;

    if (options & ~(events | WNOHANG | WNOWAIT | WHICH_CHILDREN) || !(options & events) ||
        (u32)kind > P_PIDFD || (kind != P_ALL && id < 0) || (kind == P_PID && !id))
        return -EINVAL;
    if (kind == P_PGID && !id)
        wish.id = this_process()->inherited.group;
    if (kind == P_PIDFD) {
        const struct process *child = pidfd_process(id);

        if (!child)
            return -EBADF;
        must_not_block = descriptor_file(id)->flags & O_NONBLOCK && !(options & WNOHANG);
        wish = (struct wish){P_PID, child->id, options | (must_not_block ? WNOHANG : 0), usage_out};
    }

    s64 error = wait_for(&wish, &info);
    if (error)
        return error;
    if (must_not_block && !info.si_pid)
        return -EAGAIN;
    return !info_out || put_user(info_out, &info) ? 0 : -EFAULT;
}
