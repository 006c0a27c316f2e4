#include "core/linux/groups.h"

#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"

struct process *group_member(u32 group)
{
    for_each_process(process) {
        if (process->inherited.group == group)
            return process;
    }
    return NULL;
}

bool group_is_orphaned(u32 group)
{
    for_each_process(process) {
        const struct process *parent = process->parent;

        if (process->inherited.group == group && !process_is_zombie(process) && parent &&
            parent->inherited.group != group &&
            parent->inherited.session == process->inherited.session)
            return false;
    }
    return true;
}

bool group_signal(u32 group, const siginfo_t *info)
{
    bool found = false;

    for_each_process(process) {
        if (process->inherited.group != group)
            continue;
        found = true;
        signal_process(process, info);
    }
    return found;
}

SYSCALL(getpgid, s32 id)
{
    const struct process *process = process_by_id(id);

    return process ? (s64)process->inherited.group : -ESRCH;
}

SYSCALL(getpgrp, void)
{
    return this_process()->inherited.group;
}

SYSCALL(getsid, s32 id)
{
    const struct process *process = process_by_id(id);

    return process ? (s64)process->inherited.session : -ESRCH;
}

SYSCALL(setpgid, s32 id, s32 wanted)
{
    struct process *caller = this_process(), *process = process_by_id(id);
    u32 session = caller->inherited.session;

    if (wanted < 0)
        return -EINVAL;
    if (!process || (process != caller && process->parent != caller))
        return -ESRCH;
    if (process->inherited.session != session || process->id == session)
        return -EPERM;
    if (process != caller && process->has_execed)
        return -EACCES;

    u32 group = wanted ? (u32)wanted : process->id;
    if (group != process->id) {
        const struct process *member = group_member(group);

        if (!member || member->inherited.session != session)
            return -EPERM;
    }
    process->inherited.group = group;
    return 0;
}

SYSCALL(setsid, void)
{
    struct process *process = this_process();

    if (group_member(process->id))
        return -EPERM;
    process->inherited.group = process->inherited.session = process->id;
    return process->id;
}
