#include "host/trace/trace.h"

#include <unistd.h>

#include "host/trace/counts/path_counts.h"
#include "host/trace/file.h"
#include "host/trace/jit/files.h"
#include "host/trace/objects.h"
#include "host/trace/pt/index.h"
#include "host/util/progress.h"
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

    PROGRESS_STEP("reading %s", path);
    while (trace_file_next(file, &frame)) {
        if (trace_feed(trace, &frame))
            pt_index_add(trace, &frame, trace_file_offset_of(file, &frame));
    }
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

    PROGRESS_STEP("reading %s", trace->path);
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
    threads_release(trace);
    processes_release(trace);
    spaces_release(&trace->spaces);
    jit_files_release(&trace->jit_files);
    jit_names_release(&trace->jit);
    python_names_release(&trace->python);
    path_counts_free(trace->counts);
    objects_close(trace->objects);
    free(trace->notes.items);
    free(trace->served.items);
    free(trace->violations.items);
    free(trace->stack_dumps.items);
    free(trace->missing_names.items);
    free(trace->sequence.gaps.items);
    free(trace->blocks.items);
    pt_index_free(trace->pt_index);
    free(trace->decoder);
    free(trace->place_cache);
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

const struct trace_cpu *trace_cpu_or_another(const struct trace *trace, u16 cpu)
{
    const struct trace_cpu *known = cpu < MAX_CPUS ? trace->cpus[cpu] : NULL;

    for (size_t other = 0; !known && other < MAX_CPUS; other++)
        known = trace->cpus[other];
    return known;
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

const char *trace_command(struct trace *trace)
{
    return trace_quote_command(trace, trace->run.command);
}

const char *trace_quote_command(struct trace *trace, struct bytes words)
{
    char *text = text_of_bytes(words); /* the last word may have been cut */
    struct buffer line = {0};

    for (size_t at = 0; at < words.size; at += strlen(text + at) + 1) {
        char *word = text_quoted(text + at);

        buffer_append(&line, " ", at > 0);
        buffer_append(&line, word, strlen(word));
        free(word);
    }

    const char *command = pool_text(&trace->pool, bytes_of_buffer(&line));
    free(line.data);
    free(text);
    return command;
}
