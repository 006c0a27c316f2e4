/* The queue of pending signals, against a list for each number, by the rules of signal(7). */

#include "core/linux/signal/queue.h"
#include "tests/kernel/machine.h"

#define STEPS 30000

static struct {
    int values[STEPS];
    size_t first, end;
} model[SIGNAL_COUNT + 1];

static u64 pending_in_model(void)
{
    u64 set = 0;

    for (int number = 1; number <= SIGNAL_COUNT; number++)
        set |= model[number].first < model[number].end ? BIT(number - 1) : 0;
    return set;
}

static s64 add(struct signal_queue *queue, int number, int code, int value)
{
    siginfo_t info = {.si_signo = number, .si_code = code};

    info.si_int = value;
    return signal_queue_add(queue, &info);
}

static void take_and_compare(struct signal_queue *queue, u64 set)
{
    int lowest = __builtin_ffsll((long long)(pending_in_model() & set));
    siginfo_t info;

    assert_int_equal(signal_queue_take(queue, set, &info), lowest != 0);
    if (!lowest)
        return;
    assert_int_equal(info.si_signo, lowest);
    assert_int_equal(info.si_int, model[lowest].values[model[lowest].first++]);
}

static void test_random_signals_merge_queue_and_leave_in_order(void **state)
{
    struct signal_queue queue = {0};
    u64 seed = 5;

    for (int step = 0; step < STEPS; step++) {
        int number = 1 + (int)random_under(&seed, SIGNAL_COUNT);
        u64 what = random_under(&seed, 20);

        if (what == 0) {
            signal_queue_drop(&queue, BIT(number - 1));
            model[number].first = model[number].end;
        } else if (what < 8) {
            u64 half = random_word(&seed);

            take_and_compare(&queue, half & random_word(&seed));
        } else {
            int code = what == 8 ? SI_TIMER : SI_QUEUE;

            assert_int_equal(add(&queue, number, code, step), 0);
            if (number >= SIGRTMIN || code == SI_TIMER || !(pending_in_model() & BIT(number - 1)))
                model[number].values[model[number].end++] = step;
        }
        assert_int_equal(queue.set, pending_in_model());
    }
    signal_queue_drop(&queue, UINT64_MAX);
}

static void test_a_full_queue_refuses_real_time_signals_and_takes_ordinary_ones(void **state)
{
    struct signal_queue queue = {0};

    for (int i = 0; i < MAX_QUEUED_SIGNALS; i++)
        assert_int_equal(add(&queue, SIGRTMIN, SI_QUEUE, i), 0);
    assert_int_equal(add(&queue, SIGRTMIN, SI_QUEUE, 0), -EAGAIN);
    assert_int_equal(add(&queue, SIGTERM, SI_USER, 0), 0);
    assert_true(queue.set & BIT(SIGTERM - 1));
    signal_queue_drop(&queue, UINT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_random_signals_merge_queue_and_leave_in_order,
                                  machine_end_job),
        cmocka_unit_test_teardown(
            test_a_full_queue_refuses_real_time_signals_and_takes_ordinary_ones, machine_end_job),
    };

    return cmocka_run_group_tests(tests, machine_start, NULL);
}
