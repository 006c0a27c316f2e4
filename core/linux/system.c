/* Syscalls about the machine, the process's limits and a thread's own settings. */

#include <asm/prctl.h>
#include <linux/prctl.h>
#include <linux/sysinfo.h>
#include <linux/times.h>
#include <linux/utsname.h>

#include "arch/msr.h"
#include "core/base/clock.h"
#include "core/base/job.h"
#include "core/capture/capture.h"
#include "core/linux/clocks.h"
#include "core/linux/process.h"
#include "core/linux/start_stack.h"
#include "core/linux/syscall.h"
#include "core/linux/task.h"
#include "core/memory/pages.h"
#include "core/space/user_copy.h"
#include "core/space/user_pages.h"
#include "lib/format.h"

SYSCALL(uname, u64 to)
{
    /* Programs choose their syscalls by the release, so it is that of the ABI that we follow. */
    struct new_utsname name = {
        .sysname = "Linux",
        .release = "6.1.0-baretrace",
        .version = "#1 SMP",
        .machine = "x86_64",
        .domainname = "(none)",
    };

    format_text(name.nodename, sizeof(name.nodename), "%s",
                job.host_name.size ? (const char *)job.host_name.data : "baretrace");
    return put_user(to, &name) ? 0 : -EFAULT;
}

SYSCALL(sysinfo, u64 to)
{
    static struct sysinfo info; /* static, so that its padding holds nothing of ours */

    info.uptime = (long)(clock_ns() / NS_PER_SECOND);
    info.totalram = pages_total_bytes();
    info.freeram = pages_free_bytes();
    info.procs = (u16)thread_count;
    info.mem_unit = 1;
    return put_user(to, &info) ? 0 : -EFAULT;
}

/* Time in ring 0 is not told apart: that would cost two reads of the TSC on every entry. */
SYSCALL(getrusage, int who, u64 to)
{
    struct rusage usage = {0};

    if (who == RUSAGE_SELF || who == RUSAGE_THREAD) {
        u64 ticks = who == RUSAGE_SELF ? sched_process_time() : sched_thread_time(this_thread());
        struct timeval time = timeval_of(clock_to_ns(ticks));

        usage.ru_utime.tv_sec = time.tv_sec;
        usage.ru_utime.tv_usec = time.tv_usec;
        usage.ru_maxrss = (long)(user_pages_peak_bytes() / KIB);
        usage.ru_minflt = (long)user_pages_fault_count();
        usage.ru_nvcsw = (long)sched_switch_count();
    } else if (who != RUSAGE_CHILDREN) {
        return -EINVAL;
    }
    return put_user(to, &usage) ? 0 : -EFAULT;
}

SYSCALL(times, u64 to)
{
    struct tms times = {.tms_utime = (long)(clock_to_ns(sched_process_time()) / NS_PER_CLOCK_TICK)};

    return !to || put_user(to, &times) ? (s64)(clock_ns() / NS_PER_CLOCK_TICK) : -EFAULT;
}

static s64 set_limit(u32 resource, struct rlimit64 limit)
{
    bool is_enforced = resource == RLIMIT_STACK || resource == RLIMIT_NOFILE;
    bool binds = resource == RLIMIT_AS || resource == RLIMIT_DATA || resource == RLIMIT_CPU ||
                 resource == RLIMIT_FSIZE;

    if (limit.rlim_cur > limit.rlim_max)
        return -EINVAL;
    if (limit.rlim_max > process.limits[resource].rlim_max)
        return -EPERM;
    if (!is_enforced && binds && limit.rlim_cur != RLIM64_INFINITY)
        return syscall_unsupported(EINVAL);
    process.limits[resource] = limit;
    if (resource == RLIMIT_STACK)
        start_stack_grow(limit.rlim_cur);
    return 0;
}

SYSCALL(prlimit64, s32 id, u32 resource, u64 from, u64 to)
{
    struct rlimit64 limit;

    if (!task_by_id(id))
        return -ESRCH;
    if (resource >= RLIM_NLIMITS)
        return -EINVAL;
    if ((from && !get_user(&limit, from)) || (to && !put_user(to, &process.limits[resource])))
        return -EFAULT;
    return from ? set_limit(resource, limit) : 0;
}

SYSCALL(getrlimit, u32 resource, u64 to)
{
    return to ? sys_prlimit64(0, resource, 0, to) : -EFAULT;
}

SYSCALL(setrlimit, u32 resource, u64 from)
{
    return from ? sys_prlimit64(0, resource, from, 0) : -EFAULT;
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
    /* These concern core dumps, debuggers, exec and the parent's death, which cannot happen. */
    case PR_SET_DUMPABLE:
    case PR_SET_PTRACER:
    case PR_SET_NO_NEW_PRIVS:
    case PR_SET_PDEATHSIG:
    case PR_SET_TIMERSLACK: /* ours have none */
        return 0;
    default:
        return -EINVAL; /* as from a Linux without that option */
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
    return 0;
}
