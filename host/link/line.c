#include "host/link/line.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/util/log.h"

struct line line_over_descriptors(int input, int output)
{
    return (struct line){.input = input, .output = output};
}

struct line line_over_window(int file, bool is_dump)
{
    struct line line = {.input = -1, .output = -1, .memory = MAP_FAILED, .is_dump = is_dump};
    struct stat status;

    if (fstat(file, &status) == 0) {
        line.memory_size = (size_t)status.st_size;
        line.memory = mmap(NULL, line.memory_size, PROT_READ | PROT_WRITE,
                           is_dump ? MAP_PRIVATE | MAP_NORESERVE : MAP_SHARED, file, 0);
    }
    if (line.memory == MAP_FAILED)
        fail("cannot map the memory window: %s; put it on a local file system", strerror(errno));
    return line;
}

/* Looked for each time, since a machine that restarts blanks the window or lays it out anew. */
static bool find_window(struct line *line)
{
    bool was_found = line->window_found;

    line->window_found = window_find(&line->window, line->memory, line->memory_size);
    if (line->window_found && !was_found)
        window_rewind(&line->window.to_host);
    return line->window_found;
}

static size_t read_window(struct line *line, u8 *out, size_t capacity)
{
    size_t size = 0;

    if (find_window(line)) {
        size = window_read(&line->window.to_host, out, capacity);
        if (!size && line->is_dump)
            size = window_read(&line->window.spill, out, capacity);
    }
    line->ended = line->is_dump && !size;
    return size;
}

static bool is_passing(int error)
{
    return error == EAGAIN || error == EINTR;
}

/* Asks first, since the descriptor may be a stdin whose flags are not ours to change. */
static size_t read_descriptor(struct line *line, u8 *out, size_t capacity)
{
    struct pollfd entry = {.fd = line->input, .events = POLLIN};

    if (poll(&entry, 1, 0) != 1)
        return 0;

    ssize_t size = read(line->input, out, capacity);
    line->ended = size == 0 || (size < 0 && !is_passing(errno));
    return size > 0 ? (size_t)size : 0;
}

size_t line_read(struct line *line, u8 *out, size_t capacity)
{
    if (line->ended)
        return 0;
    return line->memory ? read_window(line, out, capacity) : read_descriptor(line, out, capacity);
}

static size_t write_descriptor(struct line *line, struct bytes bytes)
{
    ssize_t size = send(line->output, bytes.data, bytes.size, MSG_NOSIGNAL | MSG_DONTWAIT);

    if (size < 0 && errno == ENOTSOCK)
        size = write(line->output, bytes.data, bytes.size);
    if (size < 0 && !is_passing(errno))
        line->output = -1;
    return size > 0 ? (size_t)size : 0;
}

size_t line_write(struct line *line, struct bytes bytes)
{
    if (line->memory && !line->is_dump)
        return find_window(line) && window_write(&line->window.to_kernel, bytes) ? bytes.size : 0;
    return line->output < 0 ? bytes.size : write_descriptor(line, bytes);
}

void line_close(struct line *line)
{
    if (line->memory)
        munmap(line->memory, line->memory_size);
}
