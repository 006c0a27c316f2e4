#include "host/trace/waits.h"

#include <string.h>

/* From the futex call up to the library's entry. */
#define LIBRARY_DEPTH 4

const char reason_cpu[] = "CPU", reason_lock[] = "lock", reason_condition[] = "condition";
static const char reason_join[] = "join", reason_barrier[] = "barrier",
                  reason_semaphore[] = "semaphore";

static const char *const reason_words[WAIT_REASON_COUNT] = {
    [WAIT_CPU] = reason_cpu,  [WAIT_FUTEX] = reason_lock,  [WAIT_JOIN] = reason_join,
    [WAIT_SLEEP] = "sleep",   [WAIT_PIPE] = "pipe",        [WAIT_SOCKET] = "socket",
    [WAIT_CHILD] = "child",   [WAIT_FETCH] = "file fetch", [WAIT_INPUT] = "stdin",
    [WAIT_LINK] = "link",     [WAIT_POLL] = "poll",        [WAIT_TERMINAL] = "terminal",
    [WAIT_SIGNAL] = "signal", [WAIT_STOPPED] = "stopped",  [WAIT_FILE_LOCK] = "file lock",
    [WAIT_IPC] = "IPC",       [WAIT_OTHER] = "other",
};

/* To the kernel, all of these are a futex. Only the functions that wait tell them from a lock. */
static const struct {
    const char *part_of_name, *word;
} futex_users[] = {
    {"pthread_cond_", reason_condition},      {"std::condition_variable", reason_condition},
    {"Condvar::wait", reason_condition},      {"runtime.notesleep", reason_condition},
    {"runtime.notetsleep", reason_condition}, {"sem_wait", reason_semaphore},
    {"sem_timedwait", reason_semaphore},      {"sem_clockwait", reason_semaphore},
    {"pthread_barrier_wait", reason_barrier}, {"pthread_join", reason_join},
    {"pthread_timedjoin", reason_join},
};

const struct trace_event *trace_event_of_kind(const struct trace *trace, enum event_kind kind)
{
    for (size_t i = 0; i < MAX_EVENTS; i++) {
        if (trace->events[i].present && trace->events[i].kind == kind)
            return &trace->events[i];
    }
    return NULL;
}

bool wait_of_sample(const struct trace *trace, const struct trace_sample *sample, struct wait *wait)
{
    const u64 *values = sample->values;

    if (trace->events[sample->event].kind != EVENT_OFF_CPU ||
        sample->value_count < WAIT_VALUE_COUNT || values[WAIT_VALUE_ENDING] >= WAIT_ENDING_COUNT)
        return false;

    u64 end = trace_ns(trace, sample->time), length = MIN(sample->period, end);
    *wait = (struct wait){
        .sample = sample,
        .start = end - length,
        .runnable = end - MIN(values[WAIT_VALUE_RUNNABLE_NS], length),
        .end = end,
        .reason = values[WAIT_VALUE_REASON] < WAIT_REASON_COUNT
                      ? (enum wait_reason)values[WAIT_VALUE_REASON]
                      : WAIT_OTHER,
        .ending = (enum wait_ending)values[WAIT_VALUE_ENDING],
        .object = values[WAIT_VALUE_OBJECT],
        .owner = values[WAIT_VALUE_OWNER],
        .waker = (u32)values[WAIT_VALUE_WAKER],
        .is_cut = values[WAIT_VALUE_IS_CUT],
    };
    if (wait->reason == WAIT_CPU)
        wait->runnable = wait->start;
    if (wait->reason == WAIT_OTHER && wait->ending == WAIT_ENDED_BY_TIMER)
        wait->reason = WAIT_SLEEP; /* in a read of a timerfd */
    return true;
}

bool wait_clip(struct wait *wait, u64 from, u64 until)
{
    wait->start = MAX(wait->start, from);
    wait->end = MIN(wait->end, until);
    wait->runnable = MIN(MAX(wait->runnable, wait->start), wait->end);
    return wait->start < wait->end;
}

struct trace_sample wait_part(const struct trace *trace, const struct wait *wait, u64 from,
                              u64 until)
{
    struct trace_sample part = *wait->sample;
    u64 middle = from + (until - from) / 2, hz = trace->run.tsc_hz ?: NS_PER_SECOND;

    part.time = trace->start_time + (u64)((unsigned __int128)middle * hz / NS_PER_SECOND);
    part.period = until - from;
    return part;
}

static const char *word_for_futex(const struct stack *stack)
{
    for (size_t i = 0; i < MIN(stack->depth, LIBRARY_DEPTH); i++) {
        const char *name = place_function(stack->places[i])->name;

        for (size_t j = 0; j < ARRAY_SIZE(futex_users); j++) {
            if (strstr(name, futex_users[j].part_of_name))
                return futex_users[j].word;
        }
    }
    return reason_lock;
}

const char *wait_reason_word(const struct wait *wait)
{
    return wait->reason == WAIT_FUTEX ? word_for_futex(&wait->sample->stack)
                                      : reason_words[wait->reason];
}
