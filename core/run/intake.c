#include "core/run/intake.h"

#include "core/base/job.h"
#include "core/capture/capture.h"
#include "core/linux/fs/host_files.h"
#include "core/memory/heap.h"
#include "lib/link/messages.h"
#include "lib/wire/sample.h"

static struct bytes *const texts[] = {&job.cpu_list, &job.program, &job.directory, &job.host_name};

/* None may be left pointing into the frame. */
static bool keep_texts(void)
{
    bool kept = true;

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        const char *copy = heap_copy_text(*texts[i]);

        *texts[i] = (struct bytes){(const u8 *)copy, copy ? texts[i]->size : 0};
        kept &= copy != NULL;
    }
    return kept;
}

static const struct failure *check_limits(void)
{
    const struct {
        const char *name;
        u64 value, lowest, highest;
    } limits[] = {
        {"stack depth", job.max_depth, 1, SAMPLE_MAX_USER_DEPTH},
        {"buffer size", job.buffer_size, MIN_BUFFER_SIZE, MAX_BUFFER_SIZE},
        {"frequency", job.frequency, 0, MAX_FREQUENCY},
        {"timer source", job.timer_source, TIMER_AUTO, TIMER_MASKABLE},
        {"call graph mode", job.call_graph, CALL_GRAPH_AUTO, CALL_GRAPH_NONE},
        {"CPU count", job.cpu_count, 0, MAX_CPUS},
    };

    for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
        if (limits[i].value < limits[i].lowest || limits[i].value > limits[i].highest)
            return refuse("the job's %s is %lu; this kernel takes %lu to %lu", limits[i].name,
                          limits[i].value, limits[i].lowest, limits[i].highest);
    }
    return NULL;
}

static const struct failure *accept_options(const struct frame *frame)
{
    bool is_sound = message_decode(&job_layout, frame, &job);

    if (!keep_texts())
        return refuse_for_memory("the job");
    if (!is_sound)
        return refuse("the job's options are malformed");
    job.max_depth = job.max_depth ?: DEFAULT_STACK_DEPTH;
    job.buffer_size = job.buffer_size ?: DEFAULT_BUFFER_SIZE;
    return check_limits();
}

static const struct failure *accept_strings(struct intake *intake, const struct frame *frame)
{
    struct strings_message piece;

    if (!message_decode(&strings_layout, frame, &piece))
        return refuse("the job's arguments are malformed");
    if (intake->arguments.size + intake->environment.size + piece.data.size > MAX_STRINGS_SIZE)
        return refuse("the arguments and environment exceed %lu MiB", MAX_STRINGS_SIZE / MIB);
    if (!strings_append(piece.list == STRINGS_ARGUMENTS ? &intake->arguments : &intake->environment,
                        piece.data))
        return refuse_for_memory("the arguments");
    return NULL;
}

static const struct failure *accept_part(struct intake *intake, const struct frame *frame)
{
    if (frame->type == MSG_JOB)
        return accept_options(frame);
    if (frame->type == MSG_STRINGS)
        return accept_strings(intake, frame);
    if (host_files_knows(frame))
        return host_files_accept(frame);
    return capture_configure(frame);
}

const struct failure *intake_accept(struct intake *intake, const struct frame *frame)
{
    intake->has_begun |= frame->type == MSG_JOB;
    intake->is_whole = intake->has_begun && frame->type == MSG_START;
    if (!intake->has_begun || intake->is_whole || intake->has_failed ||
        is_link_message(frame->type) || frame->type == MSG_CONTROL)
        return NULL;

    const struct failure *failure = accept_part(intake, frame);
    intake->has_failed = failure != NULL;
    return failure;
}

void intake_free(struct intake *intake)
{
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        heap_free((void *)texts[i]->data);
        *texts[i] = (struct bytes){0};
    }
    strings_free(&intake->arguments);
    strings_free(&intake->environment);
    *intake = (struct intake){0};
}
