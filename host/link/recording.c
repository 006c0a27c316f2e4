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

struct recorder {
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

static void create_file(struct recorder *recorder)
{
    if (recorder->can_be_read_back)
        refuse_if_in_use(recorder->path);
    keep_as_old(recorder->path);
    recorder->file = output_open(recorder->path);
    trace_file_mark_as_growing(fileno(recorder->file));
    setvbuf(recorder->file, recorder->file_buffer, _IOFBF, sizeof(recorder->file_buffer));
    fputs(TRACE_MAGIC, recorder->file);
    recorder_flush(recorder);
}

static void append(struct recorder *recorder, const void *data, size_t size)
{
    if (recorder->path && !recorder->file)
        create_file(recorder);
    if (recorder->file && fwrite(data, size, 1, recorder->file) != 1)
        fail_to_write(recorder->path);
    recorder->size += size;
}

static void append_frame(struct recorder *recorder, const struct frame *frame)
{
    u8 sealed[FRAME_MAX_SIZE];

    append(recorder, sealed, frame_seal(frame, sealed));
}

void recorder_flush(struct recorder *recorder)
{
    if (recorder->file && fflush(recorder->file))
        fail_to_write(recorder->path);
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

struct recorder *recorder_open(const char *path)
{
    struct recorder *recorder = xcalloc(1, sizeof(*recorder));
    struct stat status;

    recorder->path = path;
    if (path) {
        check_path(path);
        recorder->can_be_read_back = stat(path, &status) || S_ISREG(status.st_mode);
        if (recorder->can_be_read_back)
            refuse_if_in_use(path);
        else
            create_file(recorder);
    }
    recorder->trace = trace_new();
    recorder->returned.trace_path = recorder->can_be_read_back ? path : DEFAULT_TRACE_PATH;
    recorder->returned.is_repeat = !recorder->can_be_read_back && has_returned_without_trace;
    return recorder;
}

void recorder_annotate(struct recorder *recorder, const struct message_layout *layout,
                       const void *message)
{
    u8 payload[FRAME_MAX_PAYLOAD];
    struct frame frame = {
        .version = FORMAT_VERSION,
        .type = layout->type,
        .from_host = true,
        .run = recorder->trace->run_id,
        .payload = {payload, message_encode(layout, message, payload, sizeof(payload))},
    };
    const struct served_message *served = layout->type == MSG_SERVED ? message : NULL;

    append_frame(recorder, &frame);
    if (!served || served->how == SERVED_REFUSED)
        trace_feed(recorder->trace, &frame);
}

/* A kernel that sent the host's own kinds of frame could forge symbols, or the list of files. */
static bool belongs_in_trace(u8 type)
{
    return type < MSG_JOB || (type >= MSG_FIRST_COUNTERS && type < MSG_OMITTED);
}

static bool describes_run(const struct recorder *recorder, u8 type)
{
    return type == MSG_SAMPLES ? recorder->trace->on_sample != NULL : type < MSG_JOB;
}

static void act_on(struct recorder *recorder, const struct frame *frame)
{
    struct output_message output;
    struct file_message file;
    struct file_data_message file_data;
    struct sniff_message sniff;

    if (frame->type == MSG_SAMPLES)
        return;
    if (message_decode(&output_layout, frame, &output)) {
        streams_write(&recorder->streams, &output);
    } else if (message_decode(&file_layout, frame, &file)) {
        returned_files_begin(&recorder->returned, &file);
    } else if (message_decode(&file_data_layout, frame, &file_data)) {
        returned_files_add(&recorder->returned, &file_data);
    } else if (message_decode(&sniff_layout, frame, &sniff)) {
        streams_end_line(&recorder->streams);
        summary_print_sniff(recorder->trace, &sniff);
    }
}

void recorder_take(struct recorder *recorder, const struct frame *frame)
{
    const struct frame omitted = {.version = frame->version,
                                  .type = MSG_OMITTED,
                                  .run = frame->run,
                                  .sequence = frame->sequence};

    if (frame->from_host)
        return;
    if (frame->sequence != recorder->next_sequence)
        returned_files_interrupt(&recorder->returned);
    recorder->next_sequence = frame->sequence + 1;
    append_frame(recorder, belongs_in_trace(frame->type) ? frame : &omitted);
    if (trace_feed(recorder->trace, describes_run(recorder, frame->type) ? frame : &omitted))
        act_on(recorder, frame);
}

struct trace *recorder_trace(struct recorder *recorder)
{
    return recorder->trace;
}

struct streams *recorder_streams(struct recorder *recorder)
{
    return &recorder->streams;
}

u64 recorder_size(const struct recorder *recorder)
{
    return recorder->size;
}

static bool embed_and_summarise(const char *path, const struct file_source *source,
                                enum recorder_summary summary)
{
    log_progress("adding symbols");
    struct trace *trace = trace_open(path);
    bool embedded = trace_embed(trace, source);

    log_erase_progress();
    (summary == SUMMARY_FULL ? summary_print : summary_print_problems)(trace);
    trace_close(trace);
    return embedded;
}

bool recorder_finish(struct recorder *recorder, const struct file_source *source,
                     enum recorder_summary summary)
{
    bool stored = true;

    streams_end_line(&recorder->streams);
    recorder_flush(recorder);
    if (recorder->file && recorder->can_be_read_back)
        returned_files_set_aside(&recorder->returned);
    if (recorder->can_be_read_back && recorder->trace->has_run)
        stored = embed_and_summarise(recorder->path, source, summary);
    else if (recorder->trace->has_run || recorder->trace->has_exit || recorder->trace->has_panic)
        summary_print_problems(recorder->trace);
    if (recorder->file)
        output_close(recorder->file, recorder->path);
    has_returned_without_trace |= !recorder->can_be_read_back && recorder->returned.folder;
    stored &= returned_files_finish(&recorder->returned);
    trace_close(recorder->trace);
    free(recorder);
    return stored;
}
