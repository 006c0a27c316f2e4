#include "core/linux/alarm.h"

#include "core/linux/clocks.h"
#include "core/sched/job_clock.h"
#include "core/space/user_copy.h"

#define SHORTEST_WAIT_NS     (20 * NS_PER_US) /* or a tiny interval would starve the program */
#define SHORTEST_CPU_WAIT_NS NS_PER_MS

static void check(struct timer *timer);

/* CPU time passes at most as fast as all CPUs together, so look when it could first be due. */
static void wait_for_expiry(struct alarm *alarm, u64 now)
{
    u64 wait = alarm->expiry > now ? alarm->expiry - now : 0;

    if (alarm->clock < 0)
        wait = MAX(wait / program_cpu_count, SHORTEST_CPU_WAIT_NS);
    timer_start(&alarm->timer, job_clock_after(MAX(wait, SHORTEST_WAIT_NS)), check);
}

static void check(struct timer *timer)
{
    struct alarm *alarm = container_of(timer, struct alarm, timer);
    s64 now = clock_read(alarm->clock);

    if (now < 0) { /* the clock's thread has ended */
        alarm->expiry = 0;
        return;
    }
    if ((u64)now >= alarm->expiry) {
        u64 expirations = alarm->interval ? 1 + ((u64)now - alarm->expiry) / alarm->interval : 1;

        alarm->expiry = alarm->interval ? alarm->expiry + expirations * alarm->interval : 0;
        alarm->ring(alarm, expirations);
    }
    if (alarm->expiry)
        wait_for_expiry(alarm, (u64)now);
}

void alarm_set(struct alarm *alarm, u64 value, u64 interval, bool is_absolute)
{
    u64 now = (u64)MAX(clock_read(alarm->clock), 0);

    timer_cancel(&alarm->timer);
    alarm->interval = interval;
    alarm->expiry = !value || is_absolute ? value : now + value;
    if (alarm->expiry)
        wait_for_expiry(alarm, now);
}

u64 alarm_time_left(const struct alarm *alarm)
{
    u64 now = (u64)clock_read(alarm->clock);

    if (!alarm->expiry)
        return 0;
    return alarm->expiry > now ? alarm->expiry - now : NS_PER_US;
}

s64 alarm_exchange(struct alarm *alarm, u64 from, u64 to, bool is_absolute)
{
    struct itimerspec old = {timespec_of(alarm->interval), timespec_of(alarm_time_left(alarm))},
                      new;

    if (from) {
        if (!get_user(&new, from))
            return -EFAULT;

        s64 value = timespec_to_ns(new.it_value), interval = timespec_to_ns(new.it_interval);
        if (value < 0 || interval < 0)
            return -EINVAL;
        alarm_set(alarm, (u64)value, (u64)interval, is_absolute);
    }
    return !to || put_user(to, &old) ? 0 : -EFAULT;
}
