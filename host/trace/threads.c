#include "host/trace/threads.h"

#include <stdlib.h>

#include "host/trace/trace.h"
#include "host/util/sort.h"

_Static_assert(offsetof(struct thread_name, since) == 0 && offsetof(struct stay, since) == 0,
               "both are lists for count_since()");

static struct trace_thread *find_thread(const struct trace *trace, u64 id)
{
    u64 index = map_get(&trace->thread_indexes, id, 0).number;

    return index ? &trace->threads.items[index - 1] : NULL;
}

const struct trace_thread *trace_thread(const struct trace *trace, u64 id)
{
    return find_thread(trace, id);
}

static struct trace_thread *thread_with_id(struct trace *trace, u32 id)
{
    union map_value *index = map_slot(&trace->thread_indexes, id, 0);

    if (!index->number) {
        array_push(&trace->threads)->id = id;
        index->number = trace->threads.count;
    }
    return &trace->threads.items[index->number - 1];
}

/* Spaces are numbered as they are made, so their order is that of a thread's stays. */
static void note_stay(struct trace_thread *thread, struct stay stay)
{
    size_t at = thread->stays.count;

    while (at && thread->stays.items[at - 1].space->id > stay.space->id)
        at--;
    if (at && thread->stays.items[at - 1].space == stay.space) {
        if (stay.sign == SIGN_ARRIVED)
            thread->stays.items[at - 1] = stay;
    } else if (stay.sign == SIGN_ARRIVED || at == thread->stays.count) {
        *array_insert(&thread->stays, at) = stay;
    }
}

static void note_arrival(struct trace *trace, struct trace_thread *thread, struct space *space,
                         const struct thread_message *message)
{
    bool is_exec = message->change == THREAD_EXECED;
    struct trace_process *process = process_with_id(trace, thread->process);

    note_stay(thread, (struct stay){is_exec ? rounded_like_a_sample(message->time) : 0, space,
                                    message->stack_pointer, SIGN_ARRIVED});
    if (!space->process || thread->process < space->process)
        space->process = thread->process;
    if (!process->last_space || space->id > process->last_space->id)
        process->last_space = space;
    if (message->name.size && (is_exec || (thread->id == FIRST_PROCESS_ID && !space->name)))
        space->name = pool_text(&trace->pool, message->name);
}

static void note_name(struct trace *trace, struct trace_thread *thread,
                      const struct thread_message *message)
{
    u64 since = rounded_like_a_sample(message->time);

    *array_insert(&thread->names, count_since(&thread->names, since)) = (struct thread_name){
        since, pool_text(&trace->pool, message->name), message->change == THREAD_EXECED};
}

bool threads_take(struct trace *trace, const struct thread_message *message)
{
    if (message->thread > UINT32_MAX || message->process > UINT32_MAX)
        return false;

    struct trace_thread *thread = thread_with_id(trace, (u32)message->thread);
    struct space *space = spaces_get(&trace->spaces, message->space);

    trace->names_processes |= message->process != 0;
    thread->process = message->process ? (u32)message->process : FIRST_PROCESS_ID;
    process_with_id(trace, thread->process);
    if (message->change == THREAD_STARTED)
        thread->started = message->time;
    else if (message->change == THREAD_EXITED)
        thread->exited = message->time;

    if (message->change == THREAD_STARTED || message->change == THREAD_EXECED)
        note_arrival(trace, thread, space, message);
    else
        note_stay(thread, (struct stay){message->time, space, 0, SIGN_SEEN_THERE});

    if (message->name.size && message->change != THREAD_EXITED)
        note_name(trace, thread, message);
    return true;
}

/* A thread that no message has described is not made up for this. */
bool threads_take_time(struct trace *trace, const struct thread_time_message *message)
{
    struct trace_thread *thread = find_thread(trace, message->thread);

    if (message->ended < message->began)
        return false;
    if (thread)
        thread->time = *message;
    return true;
}

/* A parent may adjust the copy that it has just made, but no exec leads into a copy. */
void threads_note_mapping(struct trace *trace, const struct mapping *mapping)
{
    struct trace_thread *thread = find_thread(trace, mapping->thread);

    if (thread && !mapping->space->original)
        note_stay(thread, (struct stay){mapping->time, mapping->space, 0, SIGN_MAPPED_THERE});
}

const char *trace_thread_name(const struct trace *trace, u64 thread, u64 time)
{
    const struct trace_thread *known = find_thread(trace, thread);

    if (!known || !known->names.count)
        return thread ? "[unnamed]" : "[idle]";
    return known->names.items[MAX(count_since(&known->names, time), 1) - 1].text;
}

const char *trace_thread_title(const struct trace *trace, u64 thread, u64 time)
{
    const struct trace_thread *known = find_thread(trace, thread);

    for (size_t i = known ? count_since(&known->stays, time) : 0; known && i < known->stays.count;
         i++) {
        const struct stay *next = &known->stays.items[i];

        if (next->sign == SIGN_ARRIVED)
            return trace_thread_name(trace, thread, next->since - 1);
    }
    return trace_thread_name(trace, thread, UINT64_MAX);
}

/* With no frame lost, a thread that did not say that it arrived never did. */
static const struct space *space_by_stays(const struct trace_thread *thread, u64 time,
                                          bool may_lack_some)
{
    const struct stay *stays = thread->stays.items;
    size_t count = count_since(&thread->stays, time);

    while (!may_lack_some && count && stays[count - 1].sign != SIGN_ARRIVED)
        count--;
    if (!count || stays[count - 1].sign != SIGN_ARRIVED)
        return NULL;
    if (may_lack_some && count < thread->stays.count && stays[count].sign == SIGN_SEEN_THERE)
        return NULL;
    return stays[count - 1].space;
}

/* Of a thread that no message described. An idle CPU goes with a lone process. */
static bool must_be_in_first_process(const struct trace *trace, u64 thread)
{
    return !trace->names_processes || thread == FIRST_PROCESS_ID ||
           (!thread && trace->processes.count <= 1);
}

const struct space *trace_space_of(const struct trace *trace, u64 thread, u64 time)
{
    const struct trace_thread *known = find_thread(trace, thread);

    if (trace->spaces.all.count == 1 && (known || must_be_in_first_process(trace, thread)))
        return trace->spaces.all.items[0];
    return known ? space_by_stays(known, time, trace->sequence.missing) : NULL;
}

u32 trace_process_of(const struct trace *trace, u64 thread)
{
    const struct trace_thread *known = find_thread(trace, thread);

    if (known)
        return known->process;
    if (must_be_in_first_process(trace, thread))
        return FIRST_PROCESS_ID;
    return trace_process(trace, thread) ? (u32)thread : 0;
}

void threads_release(struct trace *trace)
{
    for (size_t i = 0; i < trace->threads.count; i++) {
        free(trace->threads.items[i].names.items);
        free(trace->threads.items[i].stays.items);
    }
    free(trace->threads.items);
    free(trace->thread_indexes.entries);
}
