#include "core/base/job.h"

#include "core/base/outcome.h"
#include "core/capture/capture.h"
#include "core/linux/fs/host_files.h"
#include "core/memory/heap.h"
#include "lib/link/messages.h"
#include "lib/wire/sample.h"

struct job_message job JOB_STATE;
struct string_block job_arguments JOB_STATE, job_environment JOB_STATE;
static bool begun JOB_STATE;

bool job_has_begun(void)
{
    return begun;
}

static void keep_text(struct bytes *text)
{
    char *copy = heap_copy_text(*text);

    if (!copy)
        run_refuse("there is no memory for the job");
    *text = copy ? (struct bytes){(const u8 *)copy, text->size} : bytes_of_text("");
}

static void check_limit(const char *what, u64 value, u64 lowest, u64 highest)
{
    if (value < lowest || value > highest)
        run_refuse("the job's %s is %lu; this kernel takes %lu to %lu", what, value, lowest,
                   highest);
}

static void accept_options(const struct frame *frame)
{
    begun = true;
    if (!message_decode(&job_layout, frame, &job))
        run_refuse("the job's options are malformed");
    keep_text(&job.cpu_list);
    keep_text(&job.program);
    keep_text(&job.directory);
    keep_text(&job.host_name);

    job.max_depth = job.max_depth ? job.max_depth : DEFAULT_STACK_DEPTH;
    job.buffer_size = job.buffer_size ? job.buffer_size : DEFAULT_BUFFER_SIZE;
    check_limit("stack depth", job.max_depth, 1, SAMPLE_MAX_USER_DEPTH);
    check_limit("buffer size", job.buffer_size, MIN_BUFFER_SIZE, MAX_BUFFER_SIZE);
    check_limit("frequency", job.frequency, 0, MAX_FREQUENCY);
    check_limit("timer source", job.timer_source, TIMER_AUTO, TIMER_MASKABLE);
    check_limit("call graph mode", job.call_graph, CALL_GRAPH_AUTO, CALL_GRAPH_NONE);
    check_limit("CPU count", job.cpu_count, 0, MAX_CPUS);
}

static bool accept_strings(const struct frame *frame)
{
    struct strings_message piece;

    if (!message_decode(&strings_layout, frame, &piece))
        return run_refuse("the job's arguments are malformed");
    if (job_arguments.size + job_environment.size + piece.data.size > MAX_STRINGS_SIZE)
        return run_refuse("the arguments and environment exceed %lu MiB", MAX_STRINGS_SIZE / MIB);

    struct string_block *block =
        piece.list == STRINGS_ARGUMENTS ? &job_arguments : &job_environment;
    size_t needed = block->size + piece.data.size + 1; /* zeroed, so the last string always ends */

    if (needed > block->capacity) {
        char *larger = heap_grow(block->data, block->size, 2 * needed);

        if (!larger)
            return run_refuse("there is no memory for the arguments");
        block->data = larger;
        block->capacity = 2 * needed;
    }
    memcpy(block->data + block->size, piece.data.data, piece.data.size);
    block->size += piece.data.size;
    return true;
}

bool job_accept(const struct frame *frame)
{
    if (frame->type == MSG_JOB)
        accept_options(frame);
    else if (frame->type == MSG_START)
        return begun;
    else if (!begun || run_has_ended() || is_link_message(frame->type) ||
             frame->type == MSG_CONTROL)
        return false;
    else if (frame->type == MSG_STRINGS)
        accept_strings(frame);
    else if (!host_files_accept(frame) && !capture_configure(frame))
        run_refuse("the job has a part (type %u) that this kernel does not know; write the image "
                   "again with the same baretrace",
                   frame->type);
    return false;
}
