#include "host/report/waits/ranking.h"

#include "host/trace/accounts.h"
#include "host/util/sort.h"
#include "host/util/text.h"

struct gathering {
    struct wait_ranking *ranking;
    const struct filter *filter;
    struct map rows, parties, members;
    struct thread_life *lives; /* in the order of the trace's threads */
};

#define bytes_of_key(key) ((struct bytes){(const u8 *)(key), sizeof(key)})

static struct wait_row *row_of(struct gathering *gathering, const struct wait_row *wanted,
                               const struct kept_stack *stack)
{
    struct wait_ranking *ranking = gathering->ranking;
    const void *key[] = {wanted->reason, wanted->title, wanted->program, stack};
    union map_value *slot = map_slot_of_bytes(&gathering->rows, bytes_of_key(key));

    if (!slot->pointer) {
        struct wait_row *row = slot->pointer = xcalloc(1, sizeof(*row));

        *row = *wanted;
        row->order = ranking->rows.count;
        *array_push(&ranking->rows) = row;
    }
    return slot->pointer;
}

static void add_to_row(struct wait_ranking *ranking, struct wait_row *row, u64 time)
{
    row->time += time;
    row->count++;
    row->longest = MAX(row->longest, time);
    ranking->time += time;
}

/* `share` has the party's likeness, and the time to add. */
static void add_to_party(struct gathering *gathering, party_list *list, struct party share,
                         const struct wait *wait, u32 thread)
{
    if (thread)
        share.name = trace_thread_title(gathering->ranking->trace, thread, wait->sample->time);

    const u64 key[] = {(uintptr_t)list, (uintptr_t)share.name, (uintptr_t)share.stack, share.ending,
                       share.is_holder};
    union map_value *slot = map_slot_of_bytes(&gathering->parties, bytes_of_key(key));
    struct party *party = slot->pointer;

    if (party) {
        party->time += share.time;
    } else {
        party = slot->pointer = xcalloc(1, sizeof(*party));
        *party = share;
        *array_push(list) = party;
    }
    party->count++;
    if (thread && !map_slot(&gathering->members, (uintptr_t)party, thread)->number++)
        *array_push(&party->threads) = thread;
}

static void add_blocked_part(struct gathering *gathering, const struct story *story)
{
    const struct wait *wait = &story->wait;
    const struct trace_sample *sample = wait->sample;
    u64 time = wait->runnable - wait->start;
    struct wait_row wanted = {
        .reason = story->reason,
        .title = story->title,
        .data = story->data,
        .program = trace_program_name(gathering->ranking->trace, sample->thread, sample->time),
    };
    struct wait_row *row = row_of(gathering, &wanted, story->title ? NULL : story->stack);
    struct party waker = {.time = time, .ending = wait->ending, .is_holder = story->holder != 0};

    /* A thread that sent a signal did not hold the lock for that. */
    if (!story->holder || wait->ending == WAIT_ENDED_BY_THREAD)
        waker.stack = story->waker_stack;
    add_to_row(gathering->ranking, row, time);
    row->unfinished += wait->ending == WAIT_NOT_ENDED;
    add_to_party(gathering, &row->waiters, (struct party){.time = time, .stack = story->stack},
                 wait, sample->thread);
    add_to_party(gathering, &row->wakers, waker, wait, story->holder ?: wait->waker);
}

/* Where a thread was preempted is chance, so this has no stacks. */
static void add_runnable_part(struct gathering *gathering, const struct wait *wait)
{
    struct wait_row *row = row_of(gathering, &(struct wait_row){.reason = reason_cpu}, NULL);
    u64 time = wait->end - wait->runnable;

    add_to_row(gathering->ranking, row, time);
    add_to_party(gathering, &row->waiters, (struct party){.time = time}, wait,
                 wait->sample->thread);
}

static void take_story(void *context, const struct story *whole)
{
    struct gathering *gathering = context;
    struct trace *trace = gathering->ranking->trace;
    const struct trace_thread *thread = trace_thread(trace, whole->wait.sample->thread);
    struct story story = *whole;

    if (thread) {
        struct thread_life *life = &gathering->lives[thread - trace->threads.items];

        life->blocked += story.wait.runnable - story.wait.start;
        life->runnable += story.wait.end - story.wait.runnable;
    }
    if (!story_passes(&story, trace, gathering->filter))
        return;
    if (story.wait.runnable > story.wait.start)
        add_blocked_part(gathering, &story);
    if (story.wait.end > story.wait.runnable)
        add_runnable_part(gathering, &story.wait);
}

static int compare_rows(const void *first, const void *second)
{
    const struct wait_row *one = *(struct wait_row *const *)first;
    const struct wait_row *other = *(struct wait_row *const *)second;

    return order_of(other->time, one->time) ?: order_of(one->order, other->order);
}

static int compare_parties(const void *first, const void *second)
{
    return order_of((*(struct party *const *)second)->time, (*(struct party *const *)first)->time);
}

static int compare_lives(const void *first, const void *second)
{
    const struct thread_life *one = first, *other = second;

    return order_of(one->thread->id, other->thread->id);
}

static void list_lives(const struct gathering *gathering)
{
    struct wait_ranking *ranking = gathering->ranking;
    struct trace *trace = ranking->trace;
    const struct filter by_thread = {.processes = gathering->filter->processes,
                                     .threads = gathering->filter->threads};
    const struct trace_event *event = trace_event_of_kind(trace, EVENT_OFF_CPU);

    for (size_t i = 0; i < trace->threads.count; i++) {
        const struct trace_thread *thread = &trace->threads.items[i];
        struct thread_life life = gathering->lives[i];

        life.thread = thread;
        life.is_known = thread->time.thread != 0;
        life.life = trace_ns(trace, thread->time.ended) - trace_ns(trace, thread->time.began);
        life.on_cpu = thread->time.on_cpu;
        life.off_cpu = thread->time.off_cpu;
        if (event && event_account(event).lost)
            ranking->time_lost += life.off_cpu - MIN(life.off_cpu, life.blocked + life.runnable);
        if (filter_accepts(&by_thread, trace,
                           &(struct trace_sample){.thread = thread->id, .time = trace->last_time}))
            *array_push(&ranking->threads) = life;
    }
    array_sort(&ranking->threads, compare_lives);
}

struct wait_ranking ranking_make(struct trace *trace, const struct filter *filter)
{
    struct wait_ranking ranking = {.trace = trace};
    struct gathering gathering = {
        .ranking = &ranking,
        .filter = filter,
        .lives = xcalloc(trace->threads.count + 1, sizeof(*gathering.lives)),
    };

    each_story(trace, take_story, &gathering);
    array_sort(&ranking.rows, compare_rows);
    for (size_t i = 0; i < ranking.rows.count; i++) {
        array_sort(&ranking.rows.items[i]->waiters, compare_parties);
        array_sort(&ranking.rows.items[i]->wakers, compare_parties);
    }
    list_lives(&gathering);
    free(gathering.rows.entries);
    free(gathering.parties.entries);
    free(gathering.members.entries);
    free(gathering.lives);
    return ranking;
}

static void release_parties(party_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i]->threads.items);
        free(list->items[i]);
    }
    free(list->items);
}

void ranking_release(struct wait_ranking *ranking)
{
    for (size_t i = 0; i < ranking->rows.count; i++) {
        release_parties(&ranking->rows.items[i]->waiters);
        release_parties(&ranking->rows.items[i]->wakers);
        free(ranking->rows.items[i]);
    }
    free(ranking->rows.items);
    free(ranking->threads.items);
}

size_t ranking_rows_shown(const struct wait_ranking *ranking, struct ranking_limits limits)
{
    size_t count = 0;

    while (count < MIN(ranking->rows.count, limits.most_rows ?: SIZE_MAX) &&
           percent(ranking->rows.items[count]->time, ranking->time) >= limits.least_percent)
        count++;
    return count;
}
