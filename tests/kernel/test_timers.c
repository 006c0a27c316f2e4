/* Timers, against an array of their times. Those in the past or far in the future need no clock. */

#include "core/base/clock.h"
#include "core/sched/timer.h"
#include "tests/kernel/machine.h"

#define TIMERS 40
#define STEPS  20000
#define FUTURE (TIME_NEVER / 2)

static struct timer timers[TIMERS];
static struct {
    u64 time; /* 0 while it is off */
    int started;
} model[TIMERS];

/* TIMERS if all are off. Of two with one time, that which was started first. */
static size_t soonest(void)
{
    size_t best = TIMERS;

    for (size_t i = 0; i < TIMERS; i++) {
        if (model[i].time &&
            (best == TIMERS || model[i].time < model[best].time ||
             (model[i].time == model[best].time && model[i].started < model[best].started)))
            best = i;
    }
    return best;
}

static void expire(struct timer *timer)
{
    size_t index = (size_t)(timer - timers);

    assert_int_equal(index, soonest());
    assert_true(model[index].time < FUTURE);
    assert_false(timer_is_running(timer));
    model[index].time = 0;
}

static void test_random_starts_and_cancels_expire_in_order(void **state)
{
    u64 seed = 4;

    for (int step = 0; step < STEPS; step++) {
        size_t index = random_under(&seed, TIMERS);
        u64 what = random_under(&seed, 20);

        if (what == 0) {
            timers_expire();
            assert_true(soonest() == TIMERS || model[soonest()].time >= FUTURE);
        } else if (what < 6) {
            timer_cancel(&timers[index]);
            model[index].time = 0;
        } else {
            model[index].time = 1 + random_under(&seed, 8) + random_under(&seed, 2) * FUTURE;
            model[index].started = step;
            timer_start(&timers[index], model[index].time, expire);
        }
        timers_arm();
        assert_int_equal(interrupt_asked_for,
                         soonest() == TIMERS ? TIME_NEVER : model[soonest()].time);
        assert_int_equal(timers_pending(this_cpu()), soonest() != TIMERS);
    }
}

static int repeats;

static void start_again(struct timer *timer)
{
    repeats++;
    timer_start(timer, clock_now() + 1, start_again);
}

static void test_a_timer_with_a_tiny_period_expires_once_a_call(void **state)
{
    struct timer timer = {0};

    timer_start(&timer, 1, start_again);
    timers_expire();
    assert_int_equal(repeats, 1);
    timer_cancel(&timer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_random_starts_and_cancels_expire_in_order, machine_end_job),
        cmocka_unit_test_teardown(test_a_timer_with_a_tiny_period_expires_once_a_call,
                                  machine_end_job),
    };

    return cmocka_run_group_tests(tests, machine_start, NULL);
}
