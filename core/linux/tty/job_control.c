#include "core/linux/tty/job_control.h"

#include <asm/ioctls.h>

#include "core/linux/groups.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/linux/tty/pty.h"
#include "core/space/user_copy.h"

static u32 own_session(void)
{
    return this_process()->inherited.session;
}

static bool leads_session(void)
{
    return this_process()->id == own_session();
}

/* 0 if there is no such group. */
static u32 session_of_group(u32 group)
{
    const struct process *member = group_member(group);

    return member ? member->inherited.session : 0;
}

static void signal_group(u32 group, int number)
{
    siginfo_t info = signal_details(number, SI_KERNEL);

    group_signal(group, &info);
}

static bool would_miss(int number)
{
    return this_task()->blocked & signal_bit(number) ||
           this_process()->actions[number].handler == HANDLER_IGNORE;
}

static struct terminal *terminal_of_session(u32 session)
{
    list_for_each(struct terminal, terminal, &terminals, link) {
        if (terminal->session == session)
            return terminal;
    }
    return NULL;
}

struct terminal *controlling_terminal(void)
{
    return terminal_of_session(own_session());
}

bool is_in_hosts_session(void)
{
    return own_session() == INIT_ID;
}

bool terminal_take_control(struct terminal *terminal)
{
    if (!leads_session() || terminal->session || controlling_terminal())
        return false;
    terminal->session = own_session();
    terminal->foreground = this_process()->inherited.group;
    return true;
}

static void release(struct terminal *terminal)
{
    terminal_signal_foreground(terminal, SIGHUP);
    terminal_signal_foreground(terminal, SIGCONT);
    terminal->session = terminal->foreground = 0;
}

void terminal_lose_session(struct terminal *terminal)
{
    struct process *leader = terminal->session ? process_by_id((s32)terminal->session) : NULL;
    siginfo_t hang_up = signal_details(SIGHUP, SI_KERNEL),
              resume = signal_details(SIGCONT, SI_KERNEL);

    if (leader) {
        signal_process(leader, &hang_up);
        signal_process(leader, &resume);
    }
    release(terminal);
}

void terminal_process_ends(const struct process *process)
{
    struct terminal *terminal = terminal_of_session(process->id);

    if (terminal)
        release(terminal);
}

void terminal_signal_foreground(const struct terminal *terminal, int number)
{
    if (terminal->foreground)
        signal_group(terminal->foreground, number);
}

s64 terminal_check_foreground(const struct terminal *terminal, int number)
{
    u32 group = this_process()->inherited.group;

    if (terminal->session != own_session() || terminal->foreground == group)
        return 0;
    if (would_miss(number))
        return number == SIGTTIN ? -EIO : 0;
    if (group_is_orphaned(group))
        return -EIO;
    signal_group(group, number);
    return -ERESTART_IF_ASKED;
}

static s64 set_foreground(struct terminal *terminal, u64 from)
{
    s64 error = terminal_check_foreground(terminal, SIGTTOU);
    s32 group;

    if (error || !get_user(&group, from))
        return error ?: -EFAULT;
    if (group < 0)
        return -EINVAL;

    u32 session = session_of_group((u32)group);
    if (session != terminal->session)
        return session ? -EPERM : -ESRCH;
    terminal->foreground = (u32)group;
    return 0;
}

s64 job_control_ioctl(struct terminal *terminal, bool is_master, u32 request, u64 argument)
{
    bool is_own = terminal->session == own_session(), leads = leads_session();

    if (request == TIOCSCTTY)
        return (is_own && leads) || terminal_take_control(terminal) ? 0 : -EPERM;
    if (request == TIOCGPGRP && (is_own || is_master))
        return put_user(argument, &terminal->foreground) ? 0 : -EFAULT;
    if (request == TIOCGSID && (is_own || is_master) && terminal->session)
        return put_user(argument, &terminal->session) ? 0 : -EFAULT;
    if (!is_own)
        return -ENOTTY;
    if (request == TIOCSPGRP)
        return set_foreground(terminal, argument);
    if (!leads)
        return syscall_unsupported(ENOTTY);
    release(terminal);
    return 0;
}
