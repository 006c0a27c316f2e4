/* Syscalls about the machine, and a process's or thread's own settings. */

#include <asm/prctl.h>
#include <linux/prctl.h>
#include <linux/securebits.h>
#include <linux/sysinfo.h>
#include <linux/utsname.h>

#include "arch/msr.h"
#include "core/base/job.h"
#include "core/capture/capture.h"
#include "core/linux/memory_shown.h"
#include "core/linux/process.h"
#include "core/linux/syscall.h"
#include "core/sched/job_clock.h"
#include "core/sched/load.h"
#include "core/space/user_copy.h"
#include "lib/format.h"

SYSCALL(uname, u64 to)
{
    struct new_utsname name = {
        .sysname = "Linux",
        .release = LINUX_RELEASE,
        .version = "#1 SMP",
        .machine = "x86_64",
        .domainname = "(none)",
    };

    format_text(name.nodename, sizeof(name.nodename), "%s",
                job.host_name.size ? (const char *)job.host_name.data : "baretrace");
    return put_user(to, &name) ? 0 : -EFAULT;
}

/* The names are the host's for good. */
SYSCALL(sethostname, void)
{
    return is_capable(CAP_SYS_ADMIN) ? syscall_unsupported(EPERM) : -EPERM;
}
SYSCALL_ALIAS(setdomainname, sethostname);

SYSCALL(sysinfo, u64 to)
{
    static struct sysinfo info; /* static, so that its padding holds nothing of ours */

    info.uptime = (long)(job_clock_ns() / NS_PER_SECOND);
    for (size_t i = 0; i < LOAD_SPANS; i++)
        info.loads[i] = (load_read().averages[i] << SI_LOAD_SHIFT) / LOAD_ONE;
    info.totalram = memory_shown().total;
    info.freeram = memory_shown().free;
    info.procs = (u16)thread_count;
    info.mem_unit = 1;
    return put_user(to, &info) ? 0 : -EFAULT;
}

static s64 rename_thread(u64 from)
{
    char name[THREAD_NAME_SIZE];

    if (copy_text_from_user(name, from, sizeof(name)) < 0)
        return -EFAULT;
    thread_rename(this_thread(), name);
    return 0;
}

SYSCALL(prctl, int option, u64 argument)
{
    struct process *process = this_process();

    switch (option) {
    case PR_TASK_PERF_EVENTS_ENABLE:
    case PR_TASK_PERF_EVENTS_DISABLE:
        capture_enable(option == PR_TASK_PERF_EVENTS_ENABLE);
        return 0;
    case PR_SET_NAME:
        return rename_thread(argument);
    case PR_GET_NAME:
        return put_user(argument, &this_thread()->name) ? 0 : -EFAULT;
    case PR_GET_DUMPABLE:
        return 1;
    case PR_SET_PDEATHSIG:
        if (argument > SIGNAL_COUNT)
            return -EINVAL;
        process->parent_death_signal = (int)argument;
        return 0;
    case PR_GET_PDEATHSIG:
        return put_user(argument, &process->parent_death_signal) ? 0 : -EFAULT;
    case PR_SET_CHILD_SUBREAPER:
        process->is_subreaper = argument;
        return 0;
    case PR_GET_CHILD_SUBREAPER:
        return put_user(argument, &(int){process->is_subreaper}) ? 0 : -EFAULT;
    case PR_SET_NO_NEW_PRIVS:
        process->inherited.no_new_privileges |= argument == 1;
        return argument == 1 ? 0 : -EINVAL;
    case PR_GET_NO_NEW_PRIVS:
        return process->inherited.no_new_privileges;
    case PR_SET_KEEPCAPS:
        if (argument > 1)
            return -EINVAL;
        this_credentials()->keeps_capabilities = argument;
        return 0;
    case PR_GET_KEEPCAPS:
        return this_credentials()->keeps_capabilities;
    case PR_GET_SECUREBITS:
        return this_credentials()->keeps_capabilities ? SECBIT_KEEP_CAPS : 0;
    case PR_CAPBSET_READ:
        return argument <= CAP_LAST_CAP ? 1 : -EINVAL;
    /* There are no core dumps or debuggers, and timers have no slack. */
    case PR_SET_DUMPABLE:
    case PR_SET_PTRACER:
    case PR_SET_TIMERSLACK:
    case PR_GET_TIMERSLACK:
        return 0;
    /* Libraries try these unasked, and do without on a Linux that lacks them. */
    case PR_CAP_AMBIENT:
    case PR_SET_VMA:
        return -EINVAL;
    default:
        return syscall_unsupported(EINVAL);
    }
}

SYSCALL(arch_prctl, int option, u64 address)
{
    u32 base = option == ARCH_SET_FS || option == ARCH_GET_FS ? MSR_FS_BASE : MSR_SHADOW_GS_BASE;

    if (option == ARCH_GET_FS || option == ARCH_GET_GS)
        return put_user(address, &(u64){msr_read(base)}) ? 0 : -EFAULT;
    if (option != ARCH_SET_FS && option != ARCH_SET_GS)
        return -EINVAL;
    if (address >= USER_END)
        return -EPERM;
    msr_write(base, address);
    if (option == ARCH_SET_FS)
        this_thread()->fs_base = address;
    return 0;
}
