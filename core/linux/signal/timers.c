#include "core/linux/signal/timers.h"

#include "core/linux/alarm.h"
#include "core/linux/clocks.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"

#define MAX_POSIX_TIMERS 1024

struct posix_timer {
    struct alarm alarm;
    struct process *process;
    struct list_link link;
    struct sigevent how;
    int id;
    int overrun, earlier_overrun; /* of its latest signal, and of the one before */
};

static void ring_itimer(struct alarm *alarm, u64 expirations)
{
    static const int signals[] = {
        [ITIMER_REAL] = SIGALRM,
        [ITIMER_VIRTUAL] = SIGVTALRM,
        [ITIMER_PROF] = SIGPROF,
    };
    const struct itimer *timer = container_of(alarm, struct itimer, alarm);
    siginfo_t info = signal_details(signals[timer - timer->process->itimers], SI_KERNEL);

    (void)expirations;
    signal_process(timer->process, &info);
}

static struct alarm *itimer(u32 which)
{
    if (which >= ITIMER_COUNT)
        return NULL;

    struct itimer *timer = &this_process()->itimers[which];
    timer->process = this_process();
    timer->alarm.clock =
        clock_for_any_thread(which == ITIMER_REAL ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID);
    timer->alarm.ring = ring_itimer;
    return &timer->alarm;
}

SYSCALL(alarm, u32 seconds)
{
    u64 left = alarm_time_left(itimer(ITIMER_REAL));

    alarm_set(itimer(ITIMER_REAL), seconds * NS_PER_SECOND, 0, false);
    return left ? (s64)MAX((left + NS_PER_SECOND / 2) / NS_PER_SECOND, 1) : 0;
}

SYSCALL(getitimer, u32 which, u64 to)
{
    const struct alarm *alarm = itimer(which);

    if (!alarm)
        return -EINVAL;

    struct itimerval state = {timeval_of(alarm->interval), timeval_of(alarm_time_left(alarm))};
    return put_user(to, &state) ? 0 : -EFAULT;
}

SYSCALL(setitimer, u32 which, u64 from, u64 to)
{
    struct itimerval new = {0};

    if (from && !get_user(&new, from))
        return -EFAULT;

    s64 value = timeval_to_ns(new.it_value), interval = timeval_to_ns(new.it_interval);
    if (!itimer(which) || value < 0 || interval < 0)
        return -EINVAL;

    s64 error = to ? sys_getitimer(which, to) : 0;
    alarm_set(itimer(which), (u64)value, (u64)interval, false);
    return error;
}

/* NULL for the whole process, and for a thread that has ended. */
static struct task *target_of(const struct process *process, const struct sigevent *how)
{
    for_each_task(task, process) {
        if (how->sigev_notify == SIGEV_THREAD_ID && task->id == (u32)how->sigev_notify_thread_id)
            return task;
    }
    return NULL;
}

static siginfo_t *queued_signal(const struct posix_timer *timer)
{
    struct task *task = target_of(timer->process, &timer->how);

    return signal_queue_find_timer(task ? &task->pending : &timer->process->pending, timer->id);
}

/* A timer has one signal under way at most, which counts the expirations that it stands for. */
static void ring_posix_timer(struct alarm *alarm, u64 expirations)
{
    struct posix_timer *timer = container_of(alarm, struct posix_timer, alarm);
    struct task *task = target_of(timer->process, &timer->how);
    siginfo_t *queued = queued_signal(timer);
    siginfo_t info = signal_details(timer->how.sigev_signo, SI_TIMER);

    if (timer->how.sigev_notify == SIGEV_NONE ||
        (timer->how.sigev_notify == SIGEV_THREAD_ID && !task))
        return;
    if (queued) {
        timer->overrun = (int)MIN((u64)timer->overrun + expirations, INT32_MAX);
        queued->si_overrun = timer->overrun;
        return;
    }
    timer->earlier_overrun = timer->overrun;
    timer->overrun = (int)MIN(expirations - 1, INT32_MAX);
    info.si_tid = timer->id;
    info.si_overrun = timer->overrun;
    info.si_value = timer->how.sigev_value;
    if (task)
        signal_task(task, &info);
    else
        signal_process(timer->process, &info);
}

static bool is_sound(const struct sigevent *how)
{
    if (how->sigev_notify == SIGEV_THREAD_ID && !target_of(this_process(), how))
        return false;
    return how->sigev_notify == SIGEV_NONE || signal_is_valid(how->sigev_signo);
}

static size_t count_timers(const struct process *process)
{
    size_t count = 0;

    for (const struct list_link *link = process->posix_timers.first; link; link = link->next)
        count++;
    return count;
}

SYSCALL(timer_create, int clock, u64 from, u64 id_out)
{
    struct process *process = this_process();
    int id = process->next_timer_id;
    struct sigevent how = {.sigev_value.sival_int = id, .sigev_signo = SIGALRM};

    if ((from && !get_user(&how, from)) || !put_user(id_out, &id))
        return -EFAULT;
    if (clock_read(clock) < 0 || !is_sound(&how))
        return -EINVAL;

    bool has_room = count_timers(process) < MAX_POSIX_TIMERS && id < INT32_MAX && heap_has_plenty();
    struct posix_timer *timer = has_room ? heap_alloc(sizeof(*timer)) : NULL;
    if (!timer)
        return -EAGAIN;
    *timer = (struct posix_timer){
        .alarm = {.clock = clock_for_any_thread(clock), .ring = ring_posix_timer},
        .process = process,
        .how = how,
        .id = process->next_timer_id++,
    };
    list_append(&process->posix_timers, &timer->link);
    return 0;
}

static struct posix_timer *posix_timer(u32 id)
{
    list_for_each(struct posix_timer, timer, &this_process()->posix_timers, link) {
        if ((u32)timer->id == id)
            return timer;
    }
    return NULL;
}

SYSCALL(timer_settime, u32 id, int flags, u64 from, u64 to)
{
    struct posix_timer *timer = posix_timer(id);

    return timer && from ? alarm_exchange(&timer->alarm, from, to, flags & TIMER_ABSTIME) : -EINVAL;
}

SYSCALL(timer_gettime, u32 id, u64 to)
{
    return posix_timer(id) ? alarm_exchange(&posix_timer(id)->alarm, 0, to, false) : -EINVAL;
}

SYSCALL(timer_getoverrun, u32 id)
{
    const struct posix_timer *timer = posix_timer(id);

    if (!timer)
        return -EINVAL;
    return queued_signal(timer) ? timer->earlier_overrun : timer->overrun;
}

static void delete_timer(struct posix_timer *timer)
{
    timer_cancel(&timer->alarm.timer);
    list_remove(&timer->link);
    heap_free(timer);
}

SYSCALL(timer_delete, u32 id)
{
    struct posix_timer *timer = posix_timer(id);

    if (timer)
        delete_timer(timer);
    return timer ? 0 : -EINVAL;
}

void signal_timers_delete(struct process *process, bool itimers_too)
{
    list_for_each(struct posix_timer, timer, &process->posix_timers, link)
        delete_timer(timer);
    for (size_t i = 0; itimers_too && i < ITIMER_COUNT; i++)
        timer_cancel(&process->itimers[i].alarm.timer);
}
