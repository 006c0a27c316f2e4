#include "host/link/recording.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "host/link/returned_files.h"
#include "host/report/summary.h"
#include "host/trace/file.h"
#include "host/util/log.h"
#include "host/util/output.h"
#include "host/util/path.h"
#include "lib/string.h"
#include "lib/wire/job.h"

#define FILE_BUFFER_SIZE (256 * KIB)

struct recording {
    const char *path;
    FILE *file;
    bool can_be_read_back; /* unlike /dev/null or a pipe */
    u64 size;
    u32 next_sequence;
    struct trace *trace;
    struct streams streams;
    struct returned_files returned;
    char file_buffer[FILE_BUFFER_SIZE];
};

/* Runs with no trace share a folder, and must not push an earlier command's files out of theirs. */
static bool has_returned_without_trace;

/* Symbols are added by path, so each of two runs would finish the other's file. */
static void refuse_if_in_use(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return;
    if (trace_file_is_growing(file))
        fail("another baretrace is writing %s; wait for it, or name another file with -o", path);
    close(file);
}

static void create_file(struct recording *recording)
{
    if (recording->can_be_read_back)
        refuse_if_in_use(recording->path);
    keep_as_old(recording->path);
    recording->file = output_open(recording->path);
    trace_file_mark_as_growing(fileno(recording->file));
    setvbuf(recording->file, recording->file_buffer, _IOFBF, sizeof(recording->file_buffer));
    fputs(TRACE_MAGIC, recording->file);
    recording_flush(recording);
}

static void append(struct recording *recording, const void *data, size_t size)
{
    if (recording->path && !recording->file)
        create_file(recording);
    if (recording->file && fwrite(data, size, 1, recording->file) != 1)
        fail_to_write(recording->path);
    recording->size += size;
}

static void append_frame(struct recording *recording, const struct frame *frame)
{
    u8 sealed[FRAME_MAX_SIZE];

    append(recording, sealed, frame_seal(frame, sealed));
}

void recording_flush(struct recording *recording)
{
    if (recording->file && fflush(recording->file))
        fail_to_write(recording->path);
}

static void check_path(const char *path)
{
    char *folder = path_folder(path);

    if (!strcmp(path, "-"))
        fail("a trace cannot go to standard output, which is the program's; name a file");
    if (access(path, W_OK) && access(folder, W_OK))
        fail_to_write(path);
    free(folder);
}

struct recording *recording_open(const char *path)
{
    struct recording *recording = xcalloc(1, sizeof(*recording));
    struct stat status;

    recording->path = path;
    if (path) {
        check_path(path);
        recording->can_be_read_back = stat(path, &status) || S_ISREG(status.st_mode);
        if (recording->can_be_read_back)
            refuse_if_in_use(path);
        else
            create_file(recording);
    }
    recording->trace = trace_new();
    recording->returned.trace_path = recording->can_be_read_back ? path : DEFAULT_TRACE_PATH;
    recording->returned.is_repeat = !recording->can_be_read_back && has_returned_without_trace;
    return recording;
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
    return type == MSG_SAMPLES ? recording->trace->on_sample != NULL : type < MSG_JOB;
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
        returned_files_begin(&recording->returned, &file);
    } else if (message_decode(&file_data_layout, frame, &file_data)) {
        returned_files_add(&recording->returned, &file_data);
    } else if (message_decode(&stack_dump_layout, frame, &dump)) {
        streams_end_line(&recording->streams);
        summary_print_stack_dump(recording->trace, &dump);
    }
}

void recording_take(struct recording *recording, const struct frame *frame)
{
    const struct frame omitted = {.version = frame->version,
                                  .type = MSG_OMITTED,
                                  .run = frame->run,
                                  .sequence = frame->sequence};

    if (frame->from_host)
        return;
    if (frame->sequence != recording->next_sequence)
        returned_files_interrupt(&recording->returned);
    recording->next_sequence = frame->sequence + 1;
    append_frame(recording, belongs_in_trace(frame->type) ? frame : &omitted);
    if (trace_feed(recording->trace, describes_run(recording, frame->type) ? frame : &omitted))
        act_on(recording, frame);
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

static bool embed_and_summarise(const char *path, const struct file_source *source,
                                enum recording_summary summary)
{
    log_progress("adding symbols");
    struct trace *trace = trace_open(path);
    bool embedded = trace_embed(trace, source);

    log_erase_progress();
    (summary == SUMMARY_FULL ? summary_print : summary_print_problems)(trace);
    trace_close(trace);
    return embedded;
}

bool recording_finish(struct recording *recording, const struct file_source *source,
                      enum recording_summary summary)
{
    bool stored = true;

    streams_end_line(&recording->streams);
    recording_flush(recording);
    if (recording->file && recording->can_be_read_back)
        returned_files_set_aside(&recording->returned);
    if (recording->can_be_read_back && recording->trace->has_run)
        stored = embed_and_summarise(recording->path, source, summary);
    else if (recording->trace->has_run || recording->trace->has_exit || recording->trace->has_panic)
        summary_print_problems(recording->trace);
    if (recording->file)
        output_close(recording->file, recording->path);
    has_returned_without_trace |= !recording->can_be_read_back && recording->returned.folder;
    stored &= returned_files_finish(&recording->returned);
    trace_close(recording->trace);
    free(recording);
    return stored;
}
