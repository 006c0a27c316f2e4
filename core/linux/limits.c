#include "core/linux/limits.h"

#include <linux/times.h>

#include "core/linux/clocks.h"
#include "core/linux/layout.h"
#include "core/linux/signal/signal.h"
#include "core/linux/start_stack.h"
#include "core/linux/syscall.h"
#include "core/sched/job_clock.h"
#include "core/space/user_copy.h"

#define DEFAULT_OPEN_FILES 1024

void limits_set_defaults(struct process *process)
{
    struct rlimit64 *limits = process->inherited.limits;

    for (size_t i = 0; i < RLIM_NLIMITS; i++)
        limits[i] = (struct rlimit64){RLIM64_INFINITY, RLIM64_INFINITY};
    limits[RLIMIT_STACK].rlim_cur = DEFAULT_STACK_SIZE;
    limits[RLIMIT_CORE].rlim_cur = 0;
    limits[RLIMIT_NICE] = limits[RLIMIT_RTPRIO] = (struct rlimit64){0, 0};
    limits[RLIMIT_NOFILE] = (struct rlimit64){DEFAULT_OPEN_FILES, MAX_DESCRIPTORS};
    limits[RLIMIT_NPROC] = (struct rlimit64){MAX_THREADS, MAX_THREADS};
    limits[RLIMIT_SIGPENDING] = (struct rlimit64){MAX_QUEUED_SIGNALS, MAX_QUEUED_SIGNALS};
}

/* As on Linux, each warning moves the soft limit on by a second. */
static void pass_cpu_limit(struct alarm *alarm, u64 expirations)
{
    struct process *process = container_of(alarm, struct process, cpu_limit);
    struct rlimit64 *limit = &process->inherited.limits[RLIMIT_CPU];
    bool is_hard = limit->rlim_cur >= limit->rlim_max;
    siginfo_t info = signal_details(is_hard ? SIGKILL : SIGXCPU, SI_KERNEL);

    limit->rlim_cur = MIN(limit->rlim_cur + expirations, limit->rlim_max);
    signal_process(process, &info);
}

void limits_watch_cpu_time(struct process *process)
{
    u64 seconds = process->inherited.limits[RLIMIT_CPU].rlim_cur;

    limits_stop_watching(process);
    if (seconds > INT64_MAX / NS_PER_SECOND || process_is_zombie(process))
        return;
    process->cpu_limit.clock = clock_of_process(process->id);
    process->cpu_limit.ring = pass_cpu_limit;
    alarm_set(&process->cpu_limit, MAX(seconds * NS_PER_SECOND, 1), NS_PER_SECOND, true);
}

void limits_stop_watching(struct process *process)
{
    timer_cancel(&process->cpu_limit.timer);
}

s64 limits_file_room(u64 offset, u64 size)
{
    u64 limit = limit_of(RLIMIT_FSIZE);

    if (offset < limit || !size)
        return (s64)MIN(size, limit - offset);
    signal_raise(SIGXFSZ);
    return -EFBIG;
}

static bool is_data(const struct area *area)
{
    return area->access & MAPPING_WRITE && !area->shared && !area->grows_down;
}

/* The first thread's stack is left out: it is mapped whole, where Linux's grows with use. */
bool limits_allow_mapping(const struct area *model, u64 size)
{
    const struct space *space = this_space();
    u64 all = size, data = size;

    if (limit_of(RLIMIT_AS) == RLIM64_INFINITY && limit_of(RLIMIT_DATA) == RLIM64_INFINITY)
        return true;
    for_each_area(area, &space->areas, 0, space->landmarks.stack_bottom) {
        u64 from = MAX(area->start, model->start), to = MIN(area->end, model->end);
        u64 kept = area->end - area->start - (from < to ? to - from : 0);

        all += kept;
        data += is_data(area) ? kept : 0;
    }
    return all <= limit_of(RLIMIT_AS) && (!is_data(model) || data <= limit_of(RLIMIT_DATA));
}

static s64 set_limit(struct process *process, u32 resource, struct rlimit64 limit)
{
    if (limit.rlim_cur > limit.rlim_max)
        return -EINVAL;
    if (limit.rlim_max > process->inherited.limits[resource].rlim_max &&
        (!is_capable(CAP_SYS_RESOURCE) ||
         (resource == RLIMIT_NOFILE && limit.rlim_max > MAX_DESCRIPTORS)))
        return -EPERM;
    process->inherited.limits[resource] = limit;
    if (resource == RLIMIT_STACK)
        start_stack_grow(process_space(process), limit.rlim_cur);
    if (resource == RLIMIT_CPU)
        limits_watch_cpu_time(process);
    return 0;
}

SYSCALL(prlimit64, s32 id, u32 resource, u64 from, u64 to)
{
    const struct task *task = task_by_id(id);
    struct process *process = task ? task->process : process_by_id(id);
    struct rlimit64 limit;

    if (!process)
        return -ESRCH;
    if (!may_act_on(process, CAP_SYS_RESOURCE))
        return -EPERM;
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
    struct timeval time = timeval_of(job_clock_to_ns(usage.time));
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

    return !to || put_user(to, &times) ? (s64)clock_ticks_of(job_clock_now()) : -EFAULT;
}
