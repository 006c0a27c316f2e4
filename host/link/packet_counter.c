#include "host/link/packet_counter.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "host/trace/counts/path_counts.h"
#include "host/trace/embedded.h"
#include "host/util/log.h"
#include "host/util/output.h"

#define MOST_STORED (32 * MIB)
#define PIPE_SIZE   MIB

/* It reads the run from a pipe, into a trace of its own. A full pipe holds the program back. */
struct counting_thread {
    pthread_t id;
    int pipe;
    struct trace *trace;
    struct path_counts *counts;
};

struct sieve {
    FILE *kept;
    u32 dropped;
};

static void *count_from_pipe(void *context)
{
    struct counting_thread *thread = context;

    thread->counts = path_count(thread->trace, &EXACT_SHAPE);
    return NULL;
}

/* Signals are for the thread that waits for the machine. */
static void create_deaf(struct counting_thread *thread)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int error = pthread_create(&thread->id, NULL, count_from_pipe, thread);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        fail("cannot start a thread to count PT: %s", strerror(error));
}

static void start_thread(struct packet_counter *counter, struct trace_writer *writer)
{
    struct counting_thread *thread = counter->thread = xcalloc(1, sizeof(*thread));
    int stored = trace_writer_read_back(writer), ends[2];

    if (pipe2(ends, O_CLOEXEC))
        fail("cannot make a pipe to count PT: %m");
    fcntl(ends[1], F_SETPIPE_SZ, (int)PIPE_SIZE);
    thread->pipe = ends[1];
    thread->trace = trace_new();
    thread->trace->path = pool_string(&thread->trace->pool, bytes_of_text(writer->path));
    thread->trace->descriptor = ends[0];
    thread->trace->objects->source = counter->source;
    create_deaf(thread);
    if (!copy_rest(stored, thread->pipe))
        fail("cannot read %s: %m", writer->path);
    close(stored);
}

bool packet_counter_take(struct packet_counter *counter, struct trace_writer *writer,
                         const struct frame *frame)
{
    struct pt_data_message piece;
    bool has_packets = message_decode(&pt_data_layout, frame, &piece);
    u8 sealed[FRAME_MAX_SIZE];

    if (has_packets)
        counter->packet_bytes += piece.data.size;
    if (!counter->thread && counter->packet_bytes > MOST_STORED)
        start_thread(counter, writer);
    if (!counter->thread)
        return false;
    if (!write_all(counter->thread->pipe, (struct bytes){sealed, frame_seal(frame, sealed)}))
        fail("cannot hand PT to the thread that counts it: %m");
    return has_packets;
}

/* The caller frees the counts, and closes the trace that they refer to. */
static struct path_counts *join_thread(struct packet_counter *counter, struct trace **trace)
{
    struct counting_thread *thread = counter->thread;

    close(thread->pipe);
    pthread_join(thread->id, NULL);

    struct path_counts *counts = thread->counts;
    *trace = thread->trace;
    free(thread);
    counter->thread = NULL;
    return counts;
}

/* The rest are numbered anew, so that only what the link lost shows as missing. */
static void keep_unless_packets(void *context, const struct frame *frame)
{
    struct sieve *sieve = context;
    struct frame kept = *frame;
    u8 sealed[FRAME_MAX_SIZE];

    if (!frame->from_host && (frame->type == pt_data_layout.type || frame->type == MSG_OMITTED)) {
        sieve->dropped++;
        return;
    }
    if (!frame->from_host)
        kept.sequence -= sieve->dropped;
    fwrite(sealed, frame_seal_as(kept.version, &kept, sealed), 1, sieve->kept);
}

static void rewrite(struct trace_writer *writer, struct trace *stored, struct bytes counts)
{
    struct frame like = {.version = FENCE_VERSION,
                         .type = MSG_PATH_COUNTS,
                         .from_host = true,
                         .run = stored->run_id};
    struct sieve sieve = {.kept = tmpfile()};
    struct buffer frames = {0};

    if (!sieve.kept)
        fail("cannot make a temporary file: %m; %s keeps its packets", writer->path);
    trace_each_frame(stored, keep_unless_packets, &sieve);
    embedded_append(&frames, like, COUNTS_IDENTITY, counts);
    fwrite(frames.data, frames.size, 1, sieve.kept);
    if (fflush(sieve.kept) || ferror(sieve.kept) || lseek(fileno(sieve.kept), 0, SEEK_SET))
        fail("cannot write a temporary file: %m; %s keeps its packets", writer->path);
    trace_writer_replace_frames(writer, fileno(sieve.kept));
    fclose(sieve.kept);
    free(frames.data);
}

static bool lacks_a_file(const struct trace *trace)
{
    for (size_t i = 0; i < trace->spaces.mappings.count; i++) {
        const struct object *object = trace->spaces.mappings.items[i]->object;

        if (object->kind == OBJECT_FILE && object->origin == ORIGIN_NONE)
            return true;
    }
    return false;
}

void packet_counter_finish(struct packet_counter *counter, struct trace_writer *writer)
{
    int descriptor = trace_writer_read_back(writer);
    struct trace *stored = trace_read(writer->path, descriptor), *counted = stored;
    struct buffer coded = {0};

    stored->objects->source = counter->source;

    struct path_counts *counts =
        counter->thread ? join_thread(counter, &counted) : path_count(stored, &EXACT_SHAPE);

    bool may_count_later = counted == stored && counts->breaks.errors && lacks_a_file(stored);

    counts->packet_bytes = counter->packet_bytes;
    path_counts_encode(counts, &coded);
    path_counts_free(counts);
    if (may_count_later)
        log_warning("%s keeps its packets, since files that ran are not here to count them by; "
                    "read it where they are, or pull with --image",
                    writer->path);
    else
        rewrite(writer, stored, bytes_of_buffer(&coded));
    if (counted != stored)
        trace_close(counted);
    trace_close(stored);
    free(coded.data);
}

void packet_counter_abandon(struct packet_counter *counter)
{
    struct trace *counted;

    if (!counter->thread)
        return;
    path_counts_free(join_thread(counter, &counted));
    trace_close(counted);
}
