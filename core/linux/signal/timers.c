/* Timers that send signals: alarm(), the three itimers and POSIX timers. */

#include "core/linux/alarm.h"
#include "core/linux/clocks.h"
#include "core/linux/signal/signal.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"

#define ITIMER_COUNT     3
#define MAX_POSIX_TIMERS 1024

struct posix_timer {
    struct alarm alarm;
    struct sigevent how;
    int id;
    int overrun, earlier_overrun; /* of its latest signal, and of the one before */
};

static struct alarm itimers[ITIMER_COUNT] JOB_STATE;
static struct posix_timer *posix_timers[MAX_POSIX_TIMERS] JOB_STATE;

static void ring_itimer(struct alarm *alarm, u64 expirations)
{
    static const int signals[] = {
        [ITIMER_REAL] = SIGALRM,
        [ITIMER_VIRTUAL] = SIGVTALRM,
        [ITIMER_PROF] = SIGPROF,
    };
    siginfo_t info = signal_details(signals[alarm - itimers], SI_KERNEL);

    (void)expirations;
    signal_send(NULL, &info);
}

static struct alarm *itimer(u32 which)
{
    if (which >= ITIMER_COUNT)
        return NULL;
    itimers[which].clock = which == ITIMER_REAL ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID;
    itimers[which].ring = ring_itimer;
    return &itimers[which];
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
static struct task *target_of(const struct posix_timer *timer)
{
    bool for_thread = timer->how.sigev_notify == SIGEV_THREAD_ID;

    return for_thread ? task_of(thread_by_id((u64)timer->how.sigev_notify_thread_id)) : NULL;
}

static siginfo_t *queued_signal(const struct posix_timer *timer)
{
    return signal_queued_by_timer(target_of(timer), timer->id);
}

/* A timer has one signal under way at most, which counts the expirations that it stands for. */
static void ring_posix_timer(struct alarm *alarm, u64 expirations)
{
    struct posix_timer *timer = container_of(alarm, struct posix_timer, alarm);
    struct task *task = target_of(timer);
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
    signal_send(task, &info);
}

static bool is_sound(const struct sigevent *how)
{
    if (how->sigev_notify == SIGEV_THREAD_ID && !thread_by_id((u64)how->sigev_notify_thread_id))
        return false;
    return how->sigev_notify == SIGEV_NONE || signal_is_valid(how->sigev_signo);
}

SYSCALL(timer_create, int clock, u64 from, u64 id_out)
{
    int id = 0;

    while (id < MAX_POSIX_TIMERS && posix_timers[id])
        id++;

    struct sigevent how = {.sigev_value.sival_int = id, .sigev_signo = SIGALRM};
    if ((from && !get_user(&how, from)) || !put_user(id_out, &id))
        return -EFAULT;
    if (clock_read(clock) < 0 || !is_sound(&how))
        return -EINVAL;
    if (id == MAX_POSIX_TIMERS || !(posix_timers[id] = heap_alloc(sizeof(struct posix_timer))))
        return -EAGAIN;
    *posix_timers[id] = (struct posix_timer){
        .alarm = {.clock = clock_for_any_thread(clock), .ring = ring_posix_timer},
        .how = how,
        .id = id,
    };
    return 0;
}

static struct posix_timer *posix_timer(u32 id)
{
    return id < MAX_POSIX_TIMERS ? posix_timers[id] : NULL;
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

    return !timer ? -EINVAL : queued_signal(timer) ? timer->earlier_overrun : timer->overrun;
}

SYSCALL(timer_delete, u32 id)
{
    if (!posix_timer(id))
        return -EINVAL;

    siginfo_t *queued = queued_signal(posix_timers[id]);
    if (queued)
        queued->si_tid = -1; /* or the next timer with this id would take it for its own */
    timer_cancel(&posix_timers[id]->alarm.timer);
    heap_free(posix_timers[id]);
    posix_timers[id] = NULL;
    return 0;
}
