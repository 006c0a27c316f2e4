#include "core/linux/tty/job_control.h"

#include <asm/ioctls.h>

#include "core/linux/groups.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/linux/tty/pty.h"
#include "core/space/user_copy.h"

struct standing {
    u32 process, group, session;
};

static struct standing own_standing(void)
{
    const struct process *own = this_process();

    return (struct standing){own->id, own->inherited.group, own->inherited.session};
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
    return terminal_of_session(own_standing().session);
}

bool is_in_hosts_session(void)
{
    return own_standing().session == INIT_ID;
}

bool terminal_take_control(struct terminal *terminal)
{
    struct standing own = own_standing();

    if (own.process != own.session || is_in_hosts_session() || terminal->session ||
        controlling_terminal())
        return false;
    terminal->session = own.session;
    terminal->foreground = own.group;
    return true;
}

static void release(struct terminal *terminal, u32 group_to_tell)
{
    if (group_to_tell) {
        signal_group(group_to_tell, SIGHUP);
        signal_group(group_to_tell, SIGCONT);
    }
    terminal->session = terminal->foreground = 0;
}

void terminal_lose_session(struct terminal *terminal)
{
    release(terminal, terminal->session);
}

void terminal_signal_foreground(const struct terminal *terminal, int number)
{
    if (terminal->foreground)
        signal_group(terminal->foreground, number);
}

s64 terminal_check_foreground(const struct terminal *terminal, int number)
{
    struct standing own = own_standing();

    if (terminal->session != own.session || terminal->foreground == own.group)
        return 0;
    if (would_miss(number))
        return number == SIGTTIN ? -EIO : 0;
    signal_group(own.group, number);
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
    struct standing own = own_standing();
    bool is_own = terminal->session == own.session, leads = own.process == own.session;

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
    release(terminal, terminal->foreground);
    return 0;
}
