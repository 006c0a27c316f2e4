#include "core/linux/clocks.h"

#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/sched/job_clock.h"
#include "core/space/user_copy.h"

/* A negative clock is the complement of an id, above three bits of which this says "thread". */
#define CPU_CLOCK_OF_THREAD 4
#define CPU_CLOCK_ID_SHIFT  3

/* With ids that are not 0, it needs no thread of its own: timers call it. */
static s64 read_cpu_clock(s32 id, bool of_thread)
{
    if (!of_thread) {
        const struct process *process = process_by_id(id);

        return process ? (s64)job_clock_to_ns(sched_process_time(&process->usage)) : -EINVAL;
    }

    const struct task *task = task_by_id(id);
    return task ? (s64)job_clock_to_ns(sched_thread_time(&task->thread)) : -EINVAL;
}

s64 clock_read(int clock)
{
    switch (clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_TAI:
        return (s64)((job_clock_ns() + job_clock_wall_offset()) & INT64_MAX);
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_RAW:
    case CLOCK_MONOTONIC_COARSE:
    case CLOCK_BOOTTIME:
        return (s64)job_clock_ns();
    case CLOCK_PROCESS_CPUTIME_ID:
    case CLOCK_THREAD_CPUTIME_ID:
        return read_cpu_clock(0, clock == CLOCK_THREAD_CPUTIME_ID);
    default:
        return clock < 0
                   ? read_cpu_clock(~(clock >> CPU_CLOCK_ID_SHIFT), clock & CPU_CLOCK_OF_THREAD)
                   : -EINVAL;
    }
}

int clock_of_process(u32 id)
{
    return (int)(~id << CPU_CLOCK_ID_SHIFT);
}

int clock_for_any_thread(int clock)
{
    bool has_no_id = clock < 0 && ~(clock >> CPU_CLOCK_ID_SHIFT) == 0;

    if (clock == CLOCK_THREAD_CPUTIME_ID || (has_no_id && clock & CPU_CLOCK_OF_THREAD))
        return (int)(~this_task()->id << CPU_CLOCK_ID_SHIFT) | CPU_CLOCK_OF_THREAD;
    if (clock == CLOCK_PROCESS_CPUTIME_ID || has_no_id)
        return clock_of_process(this_process()->id);
    return clock;
}

u64 clock_ticks_of(u64 time)
{
    return job_clock_to_ns(time) / NS_PER_CLOCK_TICK;
}

struct timespec timespec_of(u64 ns)
{
    return (struct timespec){(long)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

struct timeval timeval_of(u64 ns)
{
    return (struct timeval){(long)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND / NS_PER_US)};
}

s64 timespec_to_ns(struct timespec time)
{
    if (time.tv_sec < 0 || (u64)time.tv_nsec >= NS_PER_SECOND)
        return -EINVAL;
    if ((u64)time.tv_sec >= INT64_MAX / NS_PER_SECOND)
        return INT64_MAX;
    return time.tv_sec * (s64)NS_PER_SECOND + time.tv_nsec;
}

s64 timeval_to_ns(struct timeval time)
{
    if ((u64)time.tv_usec >= NS_PER_SECOND / NS_PER_US)
        return -EINVAL;
    return timespec_to_ns((struct timespec){time.tv_sec, time.tv_usec * (long)NS_PER_US});
}

u64 deadline_after(u64 ns)
{
    u64 deadline = job_clock_after(ns), earlier = this_task()->deadline;

    return earlier ? MIN(deadline, earlier) : deadline;
}

s64 deadline_from_user(u64 from, int clock, bool is_absolute, u64 *deadline)
{
    struct timespec time;

    *deadline = TIME_NEVER;
    if (!from)
        return 0;
    if (!get_user(&time, from))
        return -EFAULT;

    s64 ns = timespec_to_ns(time), now = clock_read(clock);
    if (ns < 0 || now < 0)
        return -EINVAL;
    ns -= is_absolute ? MIN(now, ns) : 0;
    *deadline = deadline_after((u64)ns);
    return 0;
}

u64 deadline_after_ms(int milliseconds)
{
    return milliseconds < 0 ? TIME_NEVER : deadline_after((u64)milliseconds * NS_PER_MS);
}

u64 time_left_until(u64 deadline)
{
    u64 now = job_clock_now();

    return deadline > now ? job_clock_to_ns(deadline - now) : 0;
}

SYSCALL(clock_gettime, int clock, u64 to)
{
    s64 ns = clock_read(clock);
    struct timespec time = timespec_of((u64)ns);

    if (ns < 0)
        return ns;
    return put_user(to, &time) ? 0 : -EFAULT;
}

SYSCALL(clock_getres, int clock, u64 to)
{
    struct timespec resolution = timespec_of(1);

    if (clock_read(clock) < 0)
        return -EINVAL;
    return !to || put_user(to, &resolution) ? 0 : -EFAULT;
}

SYSCALL(gettimeofday, u64 to, u64 zone)
{
    struct timeval time = timeval_of((u64)clock_read(CLOCK_REALTIME));

    return (!to || put_user(to, &time)) && (!zone || clear_user(zone, sizeof(struct timezone)))
               ? 0
               : -EFAULT;
}

SYSCALL(time, u64 to)
{
    s64 seconds = clock_read(CLOCK_REALTIME) / (s64)NS_PER_SECOND;

    return !to || put_user(to, &seconds) ? seconds : -EFAULT;
}

SYSCALL(clock_nanosleep, int clock, int flags, u64 from, u64 rest)
{
    u64 deadline;
    s64 error = from ? deadline_from_user(from, clock, flags & TIMER_ABSTIME, &deadline) : -EFAULT;

    if (error)
        return error;
    if (clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID)
        return syscall_unsupported(EOPNOTSUPP);
    if (signals_wait(NULL, deadline) == WAKE_TIMEOUT)
        return 0;

    struct timespec left = timespec_of(time_left_until(deadline));
    return !rest || flags & TIMER_ABSTIME || put_user(rest, &left) ? -ERESTART_UNHANDLED : -EFAULT;
}

SYSCALL(nanosleep, u64 from, u64 rest)
{
    return sys_clock_nanosleep(CLOCK_MONOTONIC, 0, from, rest);
}
