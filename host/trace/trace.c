#include "host/trace/trace.h"

#include <unistd.h>

#include "host/trace/file.h"
#include "host/trace/objects.h"
#include "host/util/text.h"

#define LEAF_HYPERVISOR 0x40000000
#define TCG_SIGNATURE   0x54474354 /* "TCGT" */

struct trace *trace_new(void)
{
    struct trace *trace = xcalloc(1, sizeof(*trace));

    trace->descriptor = -1;
    trace->machine = trace->transport = "";
    trace->objects = xcalloc(1, sizeof(*trace->objects));
    trace->decoder = xcalloc(1, sizeof(*trace->decoder));
    for (u8 id = 0; id < MAX_EVENTS; id++)
        trace->events[id] = (struct trace_event){
            .id = id, .name = pool_printf(&trace->pool, "event-%u", id), .source = ""};
    return trace;
}

struct trace *trace_unread(const char *path, int descriptor)
{
    struct trace *trace = trace_new();

    trace_file_check(path, descriptor);
    trace->path = pool_string(&trace->pool, bytes_of_text(path));
    trace->descriptor = descriptor;
    return trace;
}

struct trace *trace_read(const char *path, int descriptor)
{
    struct trace *trace = trace_unread(path, descriptor);
    struct trace_file *file = trace_file_begin(path, descriptor, &trace->blocks);
    struct frame frame;

    while (trace_file_next(file, &frame))
        trace_feed(trace, &frame);
    free(file);
    return trace;
}

struct trace *trace_open(const char *path)
{
    return trace_read(path, trace_file_descriptor(path));
}

void trace_each_frame(struct trace *trace, frame_visitor *visit, void *context)
{
    struct trace_file *file = trace_file_begin(trace->path, trace->descriptor, &trace->blocks);
    struct sequence sequence = {0};
    struct frame frame;

    while (trace_file_next(file, &frame)) {
        if (frame.from_host ||
            (frame.run == trace->run_id && sequence_accept(&sequence, frame.sequence)))
            visit(context, &frame);
    }
    free(sequence.gaps.items);
    free(file);
}

void trace_close(struct trace *trace)
{
    if (trace->descriptor >= 0)
        close(trace->descriptor);
    for (size_t i = 0; i < trace->threads.count; i++)
        free(trace->threads.items[i].names.items);
    mappings_release(&trace->mappings);
    objects_close(trace->objects);
    free(trace->threads.items);
    free(trace->notes.items);
    free(trace->served.items);
    free(trace->violations.items);
    free(trace->stack_dumps.items);
    free(trace->sequence.gaps.items);
    free(trace->blocks.items);
    free(trace->decoder);
    free(trace->place_cache);
    free(trace->thread_indexes.entries);
    free(trace->note_indexes.entries);
    free(trace->messages_seen.entries);
    pool_release(&trace->pool);
    free(trace);
}

bool trace_was_refused(const struct trace *trace)
{
    return trace->has_exit && trace->exit.cause >= CAUSE_REFUSED;
}

bool trace_is_complete(const struct trace *trace)
{
    return trace->has_end && trace->sealed && !trace->sequence.missing && !trace->frames_malformed;
}

u64 trace_ticks_to_ns(const struct trace *trace, u64 ticks)
{
    return trace->run.tsc_hz ? (u64)((unsigned __int128)ticks * NS_PER_SECOND / trace->run.tsc_hz)
                             : ticks;
}

u64 trace_ns(const struct trace *trace, u64 time)
{
    return time > trace->start_time ? trace_ticks_to_ns(trace, time - trace->start_time) : 0;
}

u64 trace_wall_time(const struct trace *trace)
{
    u64 set_up = trace_ticks_to_ns(trace, trace->start_time - trace->run.start_time);

    return trace->run.wall_time ? trace->run.wall_time + set_up : 0;
}

const struct trace_note *trace_statistic(const struct trace *trace, const char *key)
{
    for (size_t i = 0; i < trace->notes.count; i++) {
        const struct trace_note *note = &trace->notes.items[i];

        if (note->kind == NOTE_STATISTIC && !strcmp(note->text, key))
            return note;
    }
    return NULL;
}

bool trace_is_emulated(const struct trace *trace)
{
    return trace->pmu == PMU_EMULATED || !strcmp(trace->machine, "tcg") ||
           (trace->cpus[0] &&
            cpuid_get(&trace->cpus[0]->cpuid, LEAF_HYPERVISOR, 0).ebx == TCG_SIGNATURE);
}

const char *trace_thread_name(const struct trace *trace, u64 thread, u64 time)
{
    u64 index = map_get(&trace->thread_indexes, thread, 0).number;
    const struct trace_thread *known = index ? &trace->threads.items[index - 1] : NULL;

    if (!known || !known->names.count)
        return thread ? "[unnamed]" : "[idle]";

    size_t low = 0, high = known->names.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;

        if (known->names.items[middle].since <= time)
            low = middle;
        else
            high = middle;
    }
    return known->names.items[low].text;
}

struct object *trace_program(const struct trace *trace)
{
    const struct mapping *earliest = NULL;

    for (size_t i = 0; i < trace->mappings.all.count; i++) {
        const struct mapping *mapping = trace->mappings.all.items[i];
        const char *name = mapping->object->name;
        bool is_loader = !strncmp(name, "ld-", strlen("ld-")) && strstr(name, ".so");

        if (mapping->kind == MAPPING_FILE && mapping->access & MAPPING_EXECUTE && !is_loader &&
            (!earliest || mapping->time < earliest->time))
            earliest = mapping;
    }
    return earliest ? earliest->object : NULL;
}

const char *trace_command(struct trace *trace)
{
    struct bytes words = trace->run.command; /* the pool's copy ends in a NUL of its own */
    struct buffer line = {0};

    for (size_t at = 0; at < words.size; at += strlen((const char *)words.data + at) + 1) {
        char *word = text_quoted((const char *)words.data + at);

        buffer_append(&line, " ", at > 0);
        buffer_append(&line, word, strlen(word));
        free(word);
    }

    const char *command = pool_text(&trace->pool, bytes_of_buffer(&line));
    free(line.data);
    return command;
}
