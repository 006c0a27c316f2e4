#include "host/trace/follow.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/trace/file.h"
#include "host/util/log.h"

#define POLL_US 50000

/* A recording marks its file before it writes the first byte. */
static bool is_yet_to_come(const char *path)
{
    struct stat status;

    if (stat(path, &status))
        return errno == ENOENT;
    return S_ISREG(status.st_mode) && !status.st_size;
}

struct trace *trace_follow(const char *path)
{
    for (bool has_told = false; strcmp(path, "-") != 0 && is_yet_to_come(path); has_told = true) {
        if (!has_told)
            log_note("waiting for a run to write %s", path);
        usleep(POLL_US);
    }

    int descriptor = trace_file_descriptor(path);
    return (trace_file_is_growing(descriptor) ? trace_unread : trace_read)(path, descriptor);
}

void trace_follow_frames(struct trace *trace, frame_visitor *visit,
                         void (*before_waiting)(void *context), void *context)
{
    struct trace_file *file = trace_file_begin(trace->path, trace->descriptor, &trace->blocks);
    struct frame frame;

    for (;; usleep(POLL_US)) {
        /* Asked first, so that the last pass sees all that was written. */
        file->growing = trace_file_is_growing(trace->descriptor);
        while (trace_file_next(file, &frame)) {
            if (trace_feed(trace, &frame))
                visit(context, &frame);
        }
        if (!file->growing)
            break;
        before_waiting(context);
    }
    free(file);
}
