#include "host/report/pt/timed_calls.h"

#include "host/trace/pt/index.h"
#include "host/util/sort.h"

#define SPARE_CALLS 4096 /* kept beyond those wanted, so that sorting is rare */

enum verdict {
    VERDICT_OPEN,
    VERDICT_WANTED,
    VERDICT_UNWANTED,
};

struct open_call {
    struct timed_call call;
    size_t depth;
};

/* A thread's, outermost first. A tail call has the depth of the call that made it. */
typedef ARRAY(struct open_call) open_calls;

struct timing {
    const search_list *functions;
    struct filter others;
    size_t most;
    struct timed_calls calls;
    ARRAY(open_calls) threads; /* by index */
    ARRAY(u8) verdicts;        /* by function */
};

const char *why_not_by_time(const struct trace *trace)
{
    if (!pt_has_times(trace))
        return "the trace has no timestamps";
    if (!pt_can_time_calls(trace))
        return "the trace has too few timestamps to time a call; --pt=mtc or cyc adds them";
    return trace->pmu == PMU_EMULATED ? "the times are the emulator's" : NULL;
}

static bool is_listed(const search_list *functions, const char *name)
{
    for (size_t i = 0; i < functions->count; i++) {
        if (name_search_takes(&functions->items[i], name))
            return true;
    }
    return !functions->count;
}

static bool is_wanted(struct timing *timing, const struct function *function)
{
    while (timing->verdicts.count <= function->id)
        (void)array_push(&timing->verdicts);

    u8 *verdict = &timing->verdicts.items[function->id];
    if (*verdict == VERDICT_OPEN)
        *verdict = is_listed(timing->functions, function->name) ? VERDICT_WANTED : VERDICT_UNWANTED;
    return *verdict == VERDICT_WANTED;
}

static open_calls *calls_of_thread(struct replay *replay)
{
    struct timing *timing = replay->context;

    while (timing->threads.count <= replay->thread->index)
        (void)array_push(&timing->threads);
    return &timing->threads.items[replay->thread->index];
}

static bool has_open_call(const open_calls *calls, size_t depth)
{
    return calls->count && calls->items[calls->count - 1].depth >= depth;
}

static int compare_calls(const void *first, const void *second, void *by_time)
{
    const struct timed_call *one = first, *other = second;
    int order = *(bool *)by_time ? order_of(other->ticks, one->ticks) : 0;

    return order ?: order_of(other->instructions, one->instructions)
                 ?: order_of(one->position, other->position);
}

static void rank(struct timed_calls *calls, size_t most)
{
    if (calls->ranked.count)
        qsort_r(calls->ranked.items, calls->ranked.count, sizeof(struct timed_call), compare_calls,
                &calls->by_time);
    calls->ranked.count = MIN(calls->ranked.count, most);
}

static void keep(struct timing *timing, struct timed_call call,
                 const struct replayed_thread *thread)
{
    call.instructions = thread->position - call.position;
    call.ticks = thread->time - call.time;
    *array_push(&timing->calls.ranked) = call;
    if (timing->calls.ranked.count / 2 > MAX(timing->most, SPARE_CALLS))
        rank(&timing->calls, timing->most);
}

static void enter(struct replay *replay)
{
    struct timing *timing = replay->context;
    const struct replayed_thread *thread = replay->thread;
    const struct activation *top = thread_top(thread);

    if (!is_wanted(timing, top->function) ||
        !replay_passes(&timing->others, replay, top->entered_at))
        return;

    open_calls *own = calls_of_thread(replay);
    if (top->is_call) {
        *array_push(own) = (struct open_call){{.position = top->position,
                                               .time = top->since,
                                               .function = top->function,
                                               .thread = thread->id},
                                              thread->stack.count};
    } else if (!has_open_call(own, thread->stack.count)) {
        timing->calls.partial++;
    }
}

static void leave(struct replay *replay, bool is_seen)
{
    struct timing *timing = replay->context;
    const struct replayed_thread *thread = replay->thread;
    open_calls *own = calls_of_thread(replay);

    if (thread_top(thread)->is_replaced)
        return;
    for (; has_open_call(own, thread->stack.count); own->count--) {
        if (is_seen)
            keep(timing, own->items[own->count - 1].call, thread);
        else
            timing->calls.partial++;
    }
}

struct timed_calls timed_calls_of(struct trace *trace, const struct filter *filter, size_t most)
{
    struct timing timing = {.functions = &filter->functions,
                            .others = *filter,
                            .most = most,
                            .calls.by_time = !why_not_by_time(trace)};

    timing.others.functions.count = 0;
    pt_choose_all_time(trace);
    timing.calls.gaps =
        pt_replay(trace, &(struct replay_visitor){.enter = enter, .leave = leave}, &timing);
    rank(&timing.calls, most);
    for (size_t i = 0; i < timing.threads.count; i++)
        free(timing.threads.items[i].items);
    free(timing.threads.items);
    free(timing.verdicts.items);
    return timing.calls;
}

static u64 end_of(const struct timed_call *call)
{
    return call->position + call->instructions;
}

static int compare_picks(const void *first, const void *second)
{
    return order_of(((const struct pick *)first)->position,
                    ((const struct pick *)second)->position);
}

struct picks picks_of(const struct timed_call *calls, size_t count)
{
    struct picks picks = {xcalloc(count, sizeof(struct pick)), count};
    u64 reach = 0;

    for (size_t i = 0; i < count; i++)
        picks.items[i] = (struct pick){.position = calls[i].position, .call = &calls[i]};
    array_sort(&picks, compare_picks);
    for (size_t i = 0; i < count; i++) {
        reach = MAX(reach, end_of(picks.items[i].call));
        picks.items[i].reach = reach;
    }
    return picks;
}

const struct pick *pick_around(const struct picks *picks, const struct activation *activation,
                               const struct pick *inner)
{
    u64 position = activation->position;
    size_t before = inner ? (size_t)(inner - picks->items) : count_since(picks, position);

    for (; before && picks->items[before - 1].reach > position; before--) {
        if (end_of(picks->items[before - 1].call) > position)
            return &picks->items[before - 1];
    }
    return NULL;
}
