#include "core/capture/counters/intervals.h"

#include "core/base/job_state.h"
#include "core/base/outcome.h"
#include "core/capture/counters/counters.h"
#include "core/capture/counters/plan.h"
#include "core/link/outbox.h"
#include "core/sched/job_clock.h"

static struct {
    bool has_begun;
    u64 began_ns;
    struct timer timer;
    struct interval_message last;
} intervals JOB_STATE;

static struct interval_message interval_up_to_now(void)
{
    return (struct interval_message){clock_now(), job_clock_ns() - intervals.began_ns};
}

static void end_interval(struct timer *timer)
{
    u64 length = counter_plan.setup.interval_ns;
    struct interval_message interval = interval_up_to_now();

    /* A clock that skips idle time would go from one of these timers to the next for ever. */
    if (run_has_ended() || (job.deterministic && !this_thread()))
        return;

    /* While the link is behind, intervals merge. */
    if (!outbox_is_full()) {
        counters_send_tallies();
        outbox_send(&interval_layout, &interval);
    }

    /* However long that took, the program gets some time before the next. */
    u64 least = length / 8, late = (interval_up_to_now().elapsed_ns + least) % length;

    timer_start(timer, job_clock_after(least + length - late), end_interval);
}

void intervals_begin(void)
{
    if (intervals.has_begun || !counter_plan.setup.interval_ns)
        return;
    intervals.has_begun = true;
    intervals.began_ns = job_clock_ns();
    timer_start(&intervals.timer, job_clock_after(counter_plan.setup.interval_ns), end_interval);
}

void intervals_wake(void)
{
    if (intervals.has_begun && !timer_is_running(&intervals.timer))
        timer_start(&intervals.timer, intervals.timer.time, end_interval);
}

void intervals_stop(void)
{
    if (!intervals.has_begun)
        return;
    timer_cancel(&intervals.timer);
    intervals.last = interval_up_to_now();
}

void intervals_finish(void)
{
    if (intervals.has_begun)
        outbox_send(&interval_layout, &intervals.last);
}
