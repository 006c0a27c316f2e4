#include "core/linux/limits.h"

#include <linux/times.h>

#include "core/base/clock.h"
#include "core/linux/clocks.h"
#include "core/linux/layout.h"
#include "core/linux/start_stack.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"

#define DEFAULT_OPEN_FILES 1024

void limits_set_defaults(struct process *process)
{
    struct rlimit64 *limits = process->inherited.limits;

    for (size_t i = 0; i < RLIM_NLIMITS; i++)
        limits[i] = (struct rlimit64){RLIM64_INFINITY, RLIM64_INFINITY};
    limits[RLIMIT_STACK].rlim_cur = DEFAULT_STACK_SIZE;
    limits[RLIMIT_CORE].rlim_cur = 0;
    limits[RLIMIT_NOFILE] = (struct rlimit64){DEFAULT_OPEN_FILES, MAX_DESCRIPTORS};
    limits[RLIMIT_NPROC] = (struct rlimit64){MAX_THREADS, MAX_THREADS};
    limits[RLIMIT_SIGPENDING] = (struct rlimit64){MAX_QUEUED_SIGNALS, MAX_QUEUED_SIGNALS};
}

static s64 set_limit(struct process *process, u32 resource, struct rlimit64 limit)
{
    bool is_not_enforced = resource == RLIMIT_AS || resource == RLIMIT_DATA ||
                           resource == RLIMIT_CPU || resource == RLIMIT_FSIZE;

    if (limit.rlim_cur > limit.rlim_max)
        return -EINVAL;
    if (limit.rlim_max > process->inherited.limits[resource].rlim_max)
        return -EPERM;
    if (is_not_enforced && limit.rlim_cur != RLIM64_INFINITY)
        return syscall_unsupported(EINVAL);
    process->inherited.limits[resource] = limit;
    if (resource == RLIMIT_STACK)
        start_stack_grow(process_space(process), limit.rlim_cur);
    return 0;
}

SYSCALL(prlimit64, s32 id, u32 resource, u64 from, u64 to)
{
    const struct task *task = task_by_id(id);
    struct process *process = task ? task->process : process_by_id(id);
    struct rlimit64 limit;

    if (!process)
        return -ESRCH;
    if (resource >= RLIM_NLIMITS)
        return -EINVAL;
    if ((from && !get_user(&limit, from)) ||
        (to && !put_user(to, &process->inherited.limits[resource])))
        return -EFAULT;
    return from ? set_limit(process, resource, limit) : 0;
}

SYSCALL(getrlimit, u32 resource, u64 to)
{
    return to ? sys_prlimit64(0, resource, 0, to) : -EFAULT;
}

SYSCALL(setrlimit, u32 resource, u64 from)
{
    return from ? sys_prlimit64(0, resource, from, 0) : -EFAULT;
}

struct usage usage_of(const struct process *process)
{
    struct usage usage = process->usage;

    usage.time = sched_process_time(&process->usage);
    return usage;
}

struct usage usage_sum(struct usage one, struct usage other)
{
    return (struct usage){one.time + other.time, one.faults + other.faults,
                          one.switches + other.switches};
}

/* Time in ring 0 is not told apart: that would cost two reads of the TSC on every entry. */
bool usage_put(u64 to, struct usage usage, u64 peak_memory)
{
    struct timeval time = timeval_of(clock_to_ns(usage.time));
    struct rusage result = {
        .ru_utime = {time.tv_sec, time.tv_usec},
        .ru_maxrss = (long)(peak_memory / KIB),
        .ru_minflt = (long)usage.faults,
        .ru_nvcsw = (long)usage.switches,
    };

    return put_user(to, &result);
}

SYSCALL(getrusage, int who, u64 to)
{
    const struct process *process = this_process();
    struct usage usage = usage_of(process);
    u64 peak_memory = process_peak_memory(process);

    if (who == RUSAGE_THREAD) {
        usage = this_thread()->usage;
        usage.time = sched_thread_time(this_thread());
    } else if (who == RUSAGE_CHILDREN) {
        usage = process->children_usage;
        peak_memory = process->children_peak_memory;
    } else if (who != RUSAGE_SELF) {
        return -EINVAL;
    }
    return usage_put(to, usage, peak_memory) ? 0 : -EFAULT;
}

SYSCALL(times, u64 to)
{
    struct tms times = {
        .tms_utime = (long)clock_ticks_of(usage_of(this_process()).time),
        .tms_cutime = (long)clock_ticks_of(this_process()->children_usage.time),
    };

    return !to || put_user(to, &times) ? (s64)clock_ticks_of(clock_now()) : -EFAULT;
}
