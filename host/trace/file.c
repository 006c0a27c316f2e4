#include "host/trace/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/util/compression.h"
#include "host/util/log.h"
#include "host/util/output.h"
#include "host/util/progress.h"
#include "host/util/text.h"
#include "lib/wire/annotation.h"

static int copy_to_temporary_file(const char *path, int input)
{
    FILE *copy = tmpfile();

    if (!copy || !copy_rest(input, fileno(copy)))
        fail("cannot make a temporary copy of %s: %m; save it to a file first", path);

    int descriptor = fcntl(fileno(copy), F_DUPFD_CLOEXEC, 0);
    fclose(copy);
    close(input);
    return descriptor;
}

void trace_file_check(const char *path, int descriptor)
{
    char start[TRACE_MAGIC_SIZE];
    ssize_t size = pread(descriptor, start, sizeof(start), 0);

    if (size < 0)
        fail("cannot read %s: %m; name a trace file with -i FILE", path);
    if (size == 0)
        fail("%s is empty; make a trace with `baretrace record`", path);
    if (size == sizeof(start) && !memcmp(start, "PERFILE2", sizeof(start)))
        fail("%s is a perf.data file, not a baretrace trace; read it with `perf report`", path);
    refuse_compressed(path, (struct bytes){(const u8 *)start, (size_t)size});
    if (memcmp(start, TRACE_MAGIC, (size_t)size) != 0)
        fail("%s is not a baretrace trace; if it is a console log, convert it with "
             "`baretrace pull`",
             path);
}

int trace_file_descriptor(const char *path)
{
    bool is_stdin = !strcmp(path, "-");

    if (is_stdin && isatty(STDIN_FILENO))
        fail("stdin is a terminal, not a trace; name a file with -i FILE");

    int descriptor =
        is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        fail("cannot open %s: %m; make a trace with `baretrace record`, or name another", path);
    if (lseek(descriptor, 0, SEEK_CUR) < 0)
        descriptor = copy_to_temporary_file(path, descriptor);
    return descriptor;
}

/* On a byte that no file reaches, since on some file systems a lock keeps readers out. */
static const struct flock writers_mark = {.l_type = F_WRLCK, .l_start = INT64_MAX - 1, .l_len = 1};

void trace_file_mark_as_growing(int descriptor)
{
    fcntl(descriptor, F_OFD_SETLK, &writers_mark);
}

bool trace_file_is_growing(int descriptor)
{
    struct flock found = writers_mark;

    return !fcntl(descriptor, F_OFD_GETLK, &found) && found.l_type != F_UNLCK;
}

void trace_file_seal_fence(u32 run, u8 *out)
{
    frame_seal_as(FENCE_VERSION, &(struct frame){.type = MSG_SPACE, .from_host = true, .run = run},
                  out);
}

static bool is_fence(const struct frame *frame)
{
    return frame->version == FENCE_VERSION && frame->from_host &&
           (frame->type == MSG_SPACE || frame->type == MSG_PATH_COUNTS);
}

struct trace_file *trace_file_begin(const char *path, int descriptor, trace_blocks *blocks)
{
    struct trace_file *file = xcalloc(1, sizeof(*file));
    struct stat status;

    file->size = fstat(descriptor, &status) ? 0 : (u64)status.st_size;
    file->path = path;
    file->descriptor = descriptor;
    file->blocks = blocks;
    file->is_first_pass = !blocks->count;
    file->unread.data = file->window;
    return file;
}

static struct trace_block read_block(const struct trace_file *file, u8 *to, size_t wanted)
{
    ssize_t size = pread(file->descriptor, to, wanted, (off_t)file->offset);

    if (size < 0 && errno == ESPIPE) /* one pass over a pipe: host/link/packet_counter.c */
        size = read(file->descriptor, to, wanted);
    if (size < 0)
        fail("cannot read %s: %m", file->path);
    return (struct trace_block){(size_t)size, content_hash((struct bytes){to, (size_t)size})};
}

static size_t read_first_time(struct trace_file *file, u8 *to)
{
    struct trace_block block = read_block(file, to, sizeof(file->window) - FRAME_MAX_SIZE);

    if (block.size)
        *array_push(file->blocks) = block;
    return block.size;
}

static size_t read_again(struct trace_file *file, u8 *to)
{
    if (file->next_block == file->blocks->count)
        return 0;

    const struct trace_block *before = &file->blocks->items[file->next_block++];
    struct trace_block now = read_block(file, to, before->size);
    if (memcmp(&now.hash, &before->hash, sizeof(now.hash)) != 0)
        fail("%s was cut or rewritten while it was being read; run this again", file->path);
    return now.size;
}

/* False at the end of the file. What is kept is less than a frame. */
static bool refill(struct trace_file *file)
{
    size_t kept = file->unread.size;

    memmove(file->window, file->unread.data, kept);

    size_t size = (file->is_first_pass ? read_first_time : read_again)(file, file->window + kept);
    file->offset += size;
    file->unread = (struct bytes){file->window, kept + size};
    if (!file->growing)
        progress_say("%.0f%%", percent(MIN(file->offset, file->size), file->size));
    return size > 0;
}

void trace_file_skip_to(struct trace_file *file, u64 offset)
{
    while (file->offset <= offset && file->next_block < file->blocks->count) {
        size_t size = file->blocks->items[file->next_block].size;

        file->unread.size = 0;
        if (file->offset + size > offset) {
            refill(file);
        } else {
            file->offset += size;
            file->next_block++;
        }
    }

    size_t kept = MIN(file->unread.size, file->offset - offset);

    file->unread = (struct bytes){file->unread.data + file->unread.size - kept, kept};
}

bool trace_file_next(struct trace_file *file, struct frame *frame)
{
    enum frame_search result;

    while ((result = frame_find(&file->unread, false, frame)) == FRAME_NEED_MORE && refill(file))
        continue;
    if (result == FRAME_NEED_MORE && !file->growing)
        result = frame_find(&file->unread, true, frame);
    if (result == FRAME_NEWER_VERSION && !is_fence(frame))
        fail("%s has format version %u, and this baretrace reads up to %u; use a newer one",
             file->path, frame->version, FORMAT_VERSION);
    return result != FRAME_NEED_MORE;
}
