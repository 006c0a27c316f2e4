#include "host/link/streams.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>

#include "host/util/clock.h"
#include "host/util/log.h"
#include "host/util/output.h"
#include "host/util/progress.h"
#include "host/util/signals.h"

/* After a stop or the deadline, a reader that takes nothing for this long has had its chance. */
#define PATIENCE_NS (2 * NS_PER_SECOND)

static bool wait_for_reader(const struct streams *streams, int descriptor)
{
    struct pollfd entry = {.fd = descriptor, .events = POLLOUT};

    for (u64 start = monotonic_ns(); poll(&entry, 1, SIGNAL_CHECK_MS) <= 0;) {
        u64 now = monotonic_ns();
        bool is_late = stop_signal() || (streams->deadline && now > streams->deadline);

        if (!is_late || now - start < PATIENCE_NS)
            continue;
        if (descriptor == STDOUT_FILENO &&
            poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) > 0)
            log_warning("nothing reads the program's output, so the rest of it is dropped");
        return false;
    }
    return true;
}

/* False once nobody reads it. */
static bool write_to(const struct streams *streams, int descriptor, struct bytes data)
{
    struct stat status;
    /* Where poll() reports room, this much can be written without waiting. */
    size_t most = !fstat(descriptor, &status) && S_ISREG(status.st_mode) ? data.size : PIPE_BUF;

    while (data.size) {
        if (!wait_for_reader(streams, descriptor))
            return false;
        ssize_t written = write(descriptor, data.data, MIN(data.size, most));

        if (written >= 0)
            data = (struct bytes){data.data + written, data.size - (size_t)written};
        else if (errno == EPIPE || errno == ECONNRESET || errno == EBADF || stop_signal())
            return false;
        else if (errno != EINTR && errno != EAGAIN)
            fail_to_write(descriptor == STDOUT_FILENO ? "-" : "to standard error");
    }
    return true;
}

void streams_write(struct streams *streams, const struct output_message *output)
{
    if ((output->descriptor != STDOUT_FILENO && output->descriptor != STDERR_FILENO) ||
        !output->data.size || streams->is_closed[output->descriptor])
        return;
    int descriptor = (int)output->descriptor;

    progress_make_way(descriptor, output->data);
    if (isatty(descriptor))
        streams->line_is_open = output->data.data[output->data.size - 1] != '\n';
    streams->is_closed[descriptor] = !write_to(streams, descriptor, output->data);
}

void streams_end_line(struct streams *streams)
{
    progress_clear();
    if (streams->line_is_open && isatty(STDERR_FILENO))
        fputc('\n', stderr);
    streams->line_is_open = false;
}
