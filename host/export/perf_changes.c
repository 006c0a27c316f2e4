#include "host/export/perf_changes.h"

#include "host/trace/globals.h"
#include "host/trace/pt/chunks.h"
#include "host/trace/samples.h"
#include "host/util/sort.h"

struct listing {
    struct trace *trace;
    process_changes changes;
    struct map exec_times;   /* by space */
    struct map last_samples; /* their times, by thread */
};

static void add_change(struct listing *listing, struct process_change change)
{
    change.time = rounded_like_a_sample(change.time);
    change.order = listing->changes.count;
    *array_push(&listing->changes) = change;
}

static void note_sample(void *last_samples, const struct trace_sample *sample)
{
    if (sample->time > map_get(last_samples, sample->thread, 0).number)
        map_slot(last_samples, sample->thread, 0)->number = sample->time;
}

/* perf knows a process by its first thread, so that lasts as long as the process. */
static u64 end_of(const struct trace *trace, const struct trace_thread *thread)
{
    const struct exit_message *end = process_end(trace, trace_process(trace, thread->process));

    if (thread->id != thread->process && thread->exited)
        return thread->exited;
    if (end)
        return end->time;
    return trace->has_exit ? trace->exit.time : 0;
}

static void list_thread(struct listing *listing, const struct trace_thread *thread)
{
    struct trace *trace = listing->trace;
    const struct trace_process *process = trace_process(trace, thread->process);
    struct process_change change = {.process = process->id, .thread = thread->id};
    bool is_first = thread->id == trace_first_process(trace)->id;
    u64 end = trace_has_several_processes(trace) ? end_of(trace, thread) : 0;

    change.parent = thread->id == process->id ? process->parent : process->id;
    if (change.parent) {
        /* The mappings that it inherits are those of the fork. */
        change.time = thread->id == process->id && process->born ? process->born : thread->started;
        change.kind = CHANGE_START;
        add_change(listing, change);
    }
    for (size_t i = 0; i < thread->names.count; i++) {
        const struct thread_name *name = &thread->names.items[i];

        change.time = is_first && !i ? 0 : name->since;
        change.kind = name->is_exec ? CHANGE_EXEC : CHANGE_NAME;
        change.name = name->text;
        add_change(listing, change);
    }
    if (end) {
        u64 last_sample = map_get(&listing->last_samples, thread->id, 0).number;

        /* perf forgets a thread here, and the kernel can still be sampled as it clears up. */
        change.time = latest_time_of_sample(MAX(end, last_sample)) + 1;
        change.kind = CHANGE_END;
        add_change(listing, change);
    }
    for (size_t i = 0; i < thread->stays.count; i++) {
        const struct stay *stay = &thread->stays.items[i];

        if (stay->sign == SIGN_ARRIVED && stay->since)
            map_slot(&listing->exec_times, stay->space->id, 0)->number = stay->since;
    }
}

/* An exec builds its space aside, while the process still runs in the old one. */
static void add_mapping(struct listing *listing, const struct mapping *mapping)
{
    const struct space *space = mapping->space;
    u32 process = space->process;

    if (!process && listing->trace->spaces.all.count == 1)
        process = trace_first_process(listing->trace)->id;
    if (!process)
        return;
    add_change(listing,
               (struct process_change){
                   .time = MAX(mapping->time, map_get(&listing->exec_times, space->id, 0).number),
                   .kind = CHANGE_MAPPING,
                   .process = process,
                   .thread = process,
                   .mapping = mapping});
}

struct mapping mapping_of_jit_object(struct object *object)
{
    const struct segment *code = &object->tables.segments.items[0];

    return (struct mapping){.start = code->address,
                            .size = code->memory_size,
                            .offset = code->offset,
                            .kind = MAPPING_FILE,
                            .access = MAPPING_READ | MAPPING_EXECUTE,
                            .object = object};
}

/* To decode PT, perf needs all the code of a jitdump, and not only what samples have met. */
static const jit_code_list *code_to_decode(const struct trace *trace, const struct space *space)
{
    return trace_has_pt(trace) ? jit_dumped_in(trace, space) : NULL;
}

static void list_dumped_code(struct listing *listing, struct space *space)
{
    const jit_code_list *codes = code_to_decode(listing->trace, space);

    for (size_t i = 0; codes && i < codes->count; i++) {
        struct mapping *mapping = pool_alloc(&listing->trace->pool, sizeof(*mapping));

        *mapping = mapping_of_jit_object(jit_object(listing->trace, codes->items[i]));
        mapping->space = space;
        mapping->time = codes->items[i]->time;
        add_mapping(listing, mapping);
    }
}

/* Each change of its access would be laid over the code in it. */
static bool hides_dumped_code(const struct trace *trace, const struct mapping *mapping)
{
    return mapping->kind == MAPPING_ANONYMOUS && code_to_decode(trace, mapping->space);
}

/* perf names data only in a file's mapping, so one is laid over each .bss. */
static void list_mappings(struct listing *listing)
{
    struct trace *trace = listing->trace;
    struct globals globals = globals_of(trace);
    struct mapping bss;

    for (size_t i = 0; i < trace->spaces.mappings.count; i++) {
        const struct mapping *mapping = trace->spaces.mappings.items[i];

        if (mapping->kind != MAPPING_NONE && !hides_dumped_code(trace, mapping))
            add_mapping(listing, mapping);
        if (globals_bss_in(&globals, mapping, &bss))
            add_mapping(listing, memcpy(pool_alloc(&trace->pool, sizeof(bss)), &bss, sizeof(bss)));
    }
    for (size_t i = 0; i < trace->spaces.all.count; i++)
        list_dumped_code(listing, trace->spaces.all.items[i]);
    globals_release(&globals);
}

static int compare_changes(const void *first, const void *second)
{
    const struct process_change *one = first, *other = second;

    return order_of(one->time, other->time) ?: order_of(one->order, other->order);
}

process_changes list_process_changes(struct trace *trace)
{
    struct listing listing = {.trace = trace};

    if (trace_has_several_processes(trace))
        trace_each_sample(trace, note_sample, &listing.last_samples);
    for (size_t i = 0; i < trace->threads.count; i++)
        list_thread(&listing, &trace->threads.items[i]);
    list_mappings(&listing);
    array_sort(&listing.changes, compare_changes);
    free(listing.exec_times.entries);
    free(listing.last_samples.entries);
    return listing.changes;
}
