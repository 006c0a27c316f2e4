#include "core/sched/timer.h"

#include "core/base/job_state.h"
#include "core/sched/job_clock.h"

static struct list timers[MAX_CPUS] JOB_STATE; /* each CPU's, soonest first */
static bool are_expiring;

void timer_start(struct timer *timer, u64 time, void (*expire)(struct timer *timer))
{
    struct list *list = &timers[this_cpu()->index];
    struct list_link *successor = NULL;

    timer_cancel(timer);
    timer->time = time;
    timer->expire = expire;
    for (struct list_link *link = list->last;
         link && container_of(link, struct timer, link)->time > time; link = link->previous)
        successor = link;
    list_insert(list, &timer->link, successor);
    cpu_note_chores(this_cpu());
}

void timer_cancel(struct timer *timer)
{
    if (!timer_is_running(timer))
        return;
    list_remove(&timer->link);
    cpu_note_chores(this_cpu());
}

static struct timer *soonest(void)
{
    return list_first(&timers[this_cpu()->index], struct timer, link);
}

void timers_expire(void)
{
    if (!soonest())
        return;

    /* Read once, so that a timer with a tiny period cannot keep us here. */
    u64 now = job_clock_now();
    for (struct timer *timer = soonest(); timer && timer->time <= now; timer = soonest()) {
        timer_cancel(timer);
        are_expiring = true;
        timer->expire(timer);
        are_expiring = false;
    }
}

bool timers_are_expiring(void)
{
    return are_expiring;
}

u64 timers_next(void)
{
    const struct timer *timer = soonest();

    return timer ? timer->time : TIME_NEVER;
}

void timers_arm(void)
{
    job_clock_interrupt_at(timers_next());
}

bool timers_pending(const struct cpu *cpu)
{
    return observe(timers[cpu->index].first) != NULL;
}
