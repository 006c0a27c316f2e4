#include "host/link/recording.h"

#include <stdlib.h>
#include <unistd.h>

#include "host/link/packet_counter.h"
#include "host/link/returned_files.h"
#include "host/link/trace_writer.h"
#include "host/link/write_back.h"
#include "host/pack/sent_files.h"
#include "host/report/summary.h"
#include "host/trace/branches.h"
#include "host/trace/objects.h"
#include "host/util/log.h"
#include "host/util/output.h"
#include "host/util/progress.h"
#include "lib/wire/job.h"

/* With no trace, files return under this name where the default one is an earlier trace's. */
#define NAME_FOR_NO_TRACE "baretrace"

struct recording {
    struct trace_writer writer; /* its path is NULL where there is no trace file */
    u64 size;
    u32 next_sequence;
    bool has_gap;
    bool has_samples; /* or Intel PT */
    bool is_fenced, keeps_refusal, is_abandoned;
    bool keeps_counts;
    struct packet_counter counter;
    struct trace *trace;
    struct streams streams;
    struct returned_files returned;
};

/* Runs with no trace share a folder, and must not push an earlier command's files out of theirs. */
static bool has_returned_without_trace;

static struct recording *unfinished; /* the one that has a trace file */

static void append_frame(struct recording *recording, const struct frame *frame)
{
    u8 sealed[FRAME_MAX_SIZE];
    size_t size = frame_seal(frame, sealed);

    if (recording->writer.path)
        trace_writer_append(&recording->writer, (struct bytes){sealed, size});
    recording->size += size;
}

void recording_flush(struct recording *recording)
{
    trace_writer_flush(&recording->writer);
}

/* On a bad line, any one sign of the program may be all that arrived. */
static bool has_result(const struct recording *recording)
{
    const struct trace *trace = recording->trace;

    return (recording->has_samples || trace->threads.count || trace->has_exit) &&
           !trace_was_refused(trace) && !recording->is_abandoned;
}

void recording_keep_refusal(struct recording *recording)
{
    recording->keeps_refusal = true;
}

/* Whether the run, if it ended now, would be dropped in favour of the earlier trace. */
static bool recording_gives_way(const struct recording *recording)
{
    return recording->writer.old_path && !has_result(recording) &&
           !(recording->keeps_refusal && recording->trace->has_run);
}

/* Also for a command that fails halfway. */
static void settle_earlier_traces(void)
{
    if (unfinished && recording_gives_way(unfinished))
        trace_writer_put_back(&unfinished->writer);
    else if (unfinished && !has_result(unfinished))
        trace_writer_drop_refused(&unfinished->writer);
    else if (unfinished)
        trace_writer_drop_older(&unfinished->writer);
    unfinished = NULL;
}

static const char *name_for_returned_files(const struct trace_writer *writer, const char *path)
{
    if (writer->can_be_read_back)
        return path;
    return access(DEFAULT_TRACE_PATH, F_OK) ? DEFAULT_TRACE_PATH : NAME_FOR_NO_TRACE;
}

struct recording *recording_open(const char *path)
{
    struct recording *recording = xcalloc(1, sizeof(*recording));

    if (path) {
        trace_writer_open(&recording->writer, path);
        unfinished = recording;
        atexit(settle_earlier_traces);
    }
    recording->trace = trace_new();
    recording->trace->objects->source = recording->counter.source = &sent_code;
    recording->returned.trace_path = name_for_returned_files(&recording->writer, path);
    recording->returned.is_repeat =
        !recording->writer.can_be_read_back && has_returned_without_trace;
    return recording;
}

void recording_write_back(struct recording *recording, const char *folder)
{
    recording->returned.write_back = folder;
    write_back_begin_run(folder);
}

void recording_find_files_in(struct recording *recording, const struct file_source *source)
{
    recording->counter.source = source;
}

void recording_keep_counts(struct recording *recording)
{
    if (!recording->keeps_counts && recording->writer.path && !recording->writer.can_be_read_back)
        log_warning("%s is no regular file, so it gets the packets of --exact and not their counts",
                    recording->writer.path);
    recording->keeps_counts = true;
}

void recording_annotate(struct recording *recording, const struct message_layout *layout,
                        const void *message)
{
    u8 payload[FRAME_MAX_PAYLOAD];
    struct frame frame = {
        .version = FORMAT_VERSION,
        .type = layout->type,
        .from_host = true,
        .run = recording->trace->run_id,
        .payload = {payload, message_encode(layout, message, payload, sizeof(payload))},
    };
    const struct served_message *served = layout->type == MSG_SERVED ? message : NULL;

    append_frame(recording, &frame);
    if (!served || served->how == SERVED_REFUSED)
        trace_feed(recording->trace, &frame);
}

/* A kernel that sent the host's own kinds of frame could forge symbols, or the list of files. */
static bool belongs_in_trace(u8 type)
{
    return type < MSG_JOB || (type >= MSG_FIRST_COUNTERS && type < MSG_OMITTED);
}

static bool describes_run(const struct recording *recording, u8 type)
{
    return type == MSG_SAMPLES ? recording->trace->on_sample != NULL
                               : type < MSG_JOB || type == MSG_BRANCH_SETUP;
}

static void act_on(struct recording *recording, const struct frame *frame)
{
    struct output_message output;
    struct file_message file;
    struct file_data_message file_data;
    struct stack_dump_message dump;

    if (frame->type == MSG_SAMPLES)
        return;
    if (message_decode(&output_layout, frame, &output)) {
        streams_write(&recording->streams, &output);
    } else if (message_decode(&file_layout, frame, &file)) {
        if (!recording_gives_way(recording))
            returned_files_begin(&recording->returned, &file);
    } else if (message_decode(&file_data_layout, frame, &file_data)) {
        returned_files_add(&recording->returned, &file_data);
    } else if (message_decode(&stack_dump_layout, frame, &dump)) {
        streams_end_line(&recording->streams);
        summary_print_stack_dump(recording->trace, &dump);
    }
}

static void fence_off_old_readers(struct recording *recording)
{
    const struct trace *trace = recording->trace;
    u8 fence[FRAME_OVERHEAD];

    if (recording->is_fenced || !recording->writer.path ||
        (trace->spaces.all.count < 2 && !trace_has_several_processes(trace) &&
         !trace_has_branches(trace)))
        return;
    trace_file_seal_fence(trace->run_id, fence);
    trace_writer_append(&recording->writer, (struct bytes){fence, sizeof(fence)});
    recording->is_fenced = true;
}

static bool counts_packets(const struct recording *recording)
{
    return recording->keeps_counts && recording->writer.can_be_read_back;
}

static void store(struct recording *recording, const struct frame *frame,
                  const struct frame *omitted)
{
    struct pt_setup_message setup;

    if (message_decode(&pt_setup_layout, frame, &setup) && setup.keeps_counts)
        recording_keep_counts(recording);
    if (!belongs_in_trace(frame->type))
        frame = omitted;
    if (counts_packets(recording) &&
        packet_counter_take(&recording->counter, &recording->writer, frame))
        frame = omitted;
    append_frame(recording, frame);
}

void recording_take(struct recording *recording, const struct frame *frame)
{
    const struct frame omitted = {.version = frame->version,
                                  .type = MSG_OMITTED,
                                  .run = frame->run,
                                  .sequence = frame->sequence};

    if (frame->from_host)
        return;
    if (frame->sequence != recording->next_sequence) {
        returned_files_interrupt(&recording->returned);
        recording->has_gap = true;
    }
    recording->next_sequence = frame->sequence + 1;
    recording->has_samples |= frame->type == MSG_SAMPLES || frame->type == pt_data_layout.type;
    store(recording, frame, &omitted);
    if (trace_feed(recording->trace, describes_run(recording, frame->type) ? frame : &omitted))
        act_on(recording, frame);
    fence_off_old_readers(recording);
}

struct trace *recording_trace(struct recording *recording)
{
    return recording->trace;
}

struct streams *recording_streams(struct recording *recording)
{
    return &recording->streams;
}

u64 recording_size(const struct recording *recording)
{
    return recording->size;
}

static bool embed_and_summarise(struct trace_writer *writer, const struct file_source *source,
                                enum recording_summary summary)
{
    PROGRESS_STEP("adding symbols");
    int descriptor = trace_writer_read_back(writer);
    struct trace *trace = trace_read(writer->path, descriptor);
    bool embedded = trace_embed(trace, source ? source : &sent_code);

    (summary == SUMMARY_FULL ? summary_print : summary_print_problems)(trace);
    trace_close(trace);
    return embedded;
}

void recording_abandon(struct recording *recording)
{
    recording->is_abandoned = true;
    packet_counter_abandon(&recording->counter);
    streams_end_line(&recording->streams);
    recording_flush(recording);
    if (recording == unfinished)
        settle_earlier_traces();
    trace_writer_close(&recording->writer);
    returned_files_finish(&recording->returned, false);
    trace_close(recording->trace);
    free(recording);
}

bool recording_finish(struct recording *recording, const struct file_source *source,
                      enum recording_summary summary)
{
    struct trace_writer *writer = &recording->writer;
    struct trace *trace = recording->trace;
    bool is_kept = writer->can_be_read_back && !recording_gives_way(recording), stored = true;

    streams_end_line(&recording->streams);
    recording_flush(recording);
    if (is_kept && has_result(recording))
        returned_files_set_aside(&recording->returned);
    if (is_kept && has_result(recording) && counts_packets(recording))
        packet_counter_finish(&recording->counter, writer);
    packet_counter_abandon(&recording->counter);
    if (is_kept && trace->has_run)
        stored = embed_and_summarise(writer, source, summary);
    else if (trace->has_run || trace->has_exit || trace->has_panic)
        summary_print_problems(trace);
    if (recording == unfinished)
        settle_earlier_traces();
    trace_writer_close(writer);
    has_returned_without_trace |= !writer->can_be_read_back && recording->returned.folder;
    stored &= returned_files_finish(&recording->returned, trace->has_end && !recording->has_gap);
    trace_close(trace);
    free(recording);
    return stored;
}
