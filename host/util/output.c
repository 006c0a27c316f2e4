#include "host/util/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/util/log.h"
#include "host/util/mapped_file.h"
#include "host/util/path.h"
#include "host/util/progress.h"
#include "lib/wire/frame.h"

void fail_to_write(const char *path)
{
    bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;

    /* The reader has seen enough, as `head` has. A command that runs a machine ignores SIGPIPE. */
    if (errno == EPIPE && signal(SIGPIPE, SIG_DFL) != SIG_ERR)
        (void)raise(SIGPIPE);
    fail("cannot write %s: %m%s", strcmp(path, "-") ? path : "to standard output",
         is_full ? "; make room, or write elsewhere" : "");
}

FILE *output_open(const char *path)
{
    FILE *file = strcmp(path, "-") ? fopen(path, "we") : stdout;

    if (!file)
        fail_to_write(path);
    if (file != stdout && isatty(fileno(file)))
        progress_pause(true); /* as for /dev/stdout, whose writes it would not see */
    return file;
}

int output_descriptor(FILE *file)
{
    return file == stdout ? STDOUT_FILENO : fileno(file);
}

void output_close(FILE *file, const char *path)
{
    /* After an earlier failure there may be nothing left to flush, and errno is all we have. */
    if (fflush(file) || ferror(file) || (file != stdout && fclose(file)))
        fail_to_write(path);
}

bool output_is_plain_file(const char *path)
{
    struct stat status;

    return strcmp(path, "-") != 0 && (lstat(path, &status) || S_ISREG(status.st_mode));
}

void output_check_path(const char *path)
{
    char *folder = path_folder(path);

    if (strcmp(path, "-") != 0 && access(path, W_OK) && access(folder, W_OK))
        fail_to_write(path);
    free(folder);
}

void refuse_to_replace_trace(const char *path)
{
    struct stat status;
    struct bytes content;

    if (!strcmp(path, "-") || stat(path, &status) || !S_ISREG(status.st_mode) ||
        !map_file(path, &content))
        return;
    if (content.size >= TRACE_MAGIC_SIZE && !memcmp(content.data, TRACE_MAGIC, TRACE_MAGIC_SIZE))
        fail("%s is a trace, which this would destroy; write to another file", path);
    unmap_file(content);
}

bool copy_rest(int from, int to)
{
    u8 block[64 * KIB];

    for (;;) {
        ssize_t size = read(from, block, sizeof(block));

        if (size == 0 || (size < 0 && errno != EINTR))
            return size == 0;
        if (size > 0 && !write_all(to, (struct bytes){block, (size_t)size}))
            return false;
    }
}

int reopen(int descriptor, int flags)
{
    char path[sizeof("/proc/self/fd/2147483647")];

    snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
    return open(path, flags | O_CLOEXEC);
}

bool write_all(int descriptor, struct bytes bytes)
{
    while (bytes.size) {
        ssize_t written = write(descriptor, bytes.data, bytes.size);

        if (written >= 0) {
            bytes.data += written;
            bytes.size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}
