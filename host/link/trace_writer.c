#include "host/link/trace_writer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/trace/file.h"
#include "host/trace/trace.h"
#include "host/util/log.h"
#include "host/util/output.h"
#include "host/util/path.h"
#include "lib/string.h"

static void refuse_if_in_use(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return;
    if (trace_file_is_growing(file))
        fail("another baretrace is writing %s; wait for it, or name another file with -o", path);
    close(file);
}

/* Returns the new name. */
static char *keep_as_old(const char *path)
{
    char *old_path = xprintf("%s.old", path);

    if (rename(path, old_path))
        fail("cannot rename %s to %s: %m; name another file with -o", path, old_path);
    return old_path;
}

static bool holds_result(const char *path)
{
    struct stat status;
    /* /dev/stdout leads to a regular file when it is redirected, and is not ours to rename. */
    bool may_follow = !path_is_within(path, "/dev") && !path_is_within(path, "/proc");

    return !(may_follow ? stat : lstat)(path, &status) && S_ISREG(status.st_mode) && status.st_size;
}

static void displace_earlier_traces(struct trace_writer *writer)
{
    char *old_path = xprintf("%s.old", writer->path);

    if (holds_result(old_path))
        writer->older_path = keep_as_old(old_path);
    writer->old_path = keep_as_old(writer->path);
    free(old_path);
}

static bool has_name(FILE *file)
{
    struct stat status;

    return !fstat(fileno(file), &status) && status.st_nlink;
}

static void create_file(struct trace_writer *writer)
{
    if (writer->can_be_read_back)
        refuse_if_in_use(writer->path);
    if (holds_result(writer->path))
        displace_earlier_traces(writer);
    writer->file = output_open(writer->path);
    writer->had_name = has_name(writer->file);
    trace_file_mark_as_growing(fileno(writer->file));
    setvbuf(writer->file, writer->buffer, _IOFBF, sizeof(writer->buffer));
    fputs(TRACE_MAGIC, writer->file);
    trace_writer_flush(writer);
}

void trace_writer_open(struct trace_writer *writer, const char *path)
{
    struct stat status;

    if (!strcmp(path, "-"))
        fail("a trace cannot go to standard output, which is the program's; name a file");
    output_check_path(path);
    writer->path = xstrdup(path);
    writer->can_be_read_back = stat(path, &status) || S_ISREG(status.st_mode);
    if (writer->can_be_read_back)
        refuse_if_in_use(path);
    else
        create_file(writer);
}

void trace_writer_append(struct trace_writer *writer, struct bytes bytes)
{
    if (!writer->file)
        create_file(writer);
    if (fwrite(bytes.data, bytes.size, 1, writer->file) != 1)
        fail_to_write(writer->path);
}

void trace_writer_flush(struct trace_writer *writer)
{
    if (writer->file && fflush(writer->file))
        fail_to_write(writer->path);
}

static int open_for_reading(const struct trace_writer *writer)
{
    int descriptor = reopen(fileno(writer->file), O_RDONLY);

    if (descriptor < 0)
        fail("cannot read %s: %m", writer->path);
    return descriptor;
}

static void rescue_removed_file(struct trace_writer *writer)
{
    char *path = xprintf("%s.rescued", writer->path);
    int removed = open_for_reading(writer);

    log_warning("%s was removed or replaced during the run; the trace goes to %s", writer->path,
                path);
    fclose(writer->file);
    free(writer->path);
    writer->path = path;
    writer->file = output_open(path);
    if (!copy_rest(removed, fileno(writer->file)))
        fail_to_write(path);
    close(removed);
}

/* The frames that were cut off read as lost. */
static void restore_magic(const struct trace_writer *writer, int descriptor)
{
    char start[TRACE_MAGIC_SIZE] = "";

    if (pread(descriptor, start, sizeof(start), 0) > 0 &&
        !memcmp(start, TRACE_MAGIC, sizeof(start)))
        return;
    log_warning("something else wrote to %s during the run; keeping what is left", writer->path);
    if (pwrite(fileno(writer->file), TRACE_MAGIC, sizeof(start), 0) < 0)
        fail_to_write(writer->path);
}

int trace_writer_read_back(struct trace_writer *writer)
{
    trace_writer_flush(writer);
    if (writer->had_name && !has_name(writer->file))
        rescue_removed_file(writer);

    int descriptor = open_for_reading(writer);
    restore_magic(writer, descriptor);
    return descriptor;
}

void trace_writer_replace_frames(struct trace_writer *writer, int frames)
{
    int file = fileno(writer->file);

    if (fflush(writer->file) || ftruncate(file, TRACE_MAGIC_SIZE) ||
        lseek(file, TRACE_MAGIC_SIZE, SEEK_SET) < 0 || !copy_rest(frames, file))
        fail_to_write(writer->path);
}

static void forget_displaced(struct trace_writer *writer)
{
    free(writer->old_path);
    free(writer->older_path);
    writer->old_path = writer->older_path = NULL;
}

void trace_writer_drop_older(struct trace_writer *writer)
{
    if (writer->older_path)
        unlink(writer->older_path);
    forget_displaced(writer);
}

static bool is_refused_run(const char *path)
{
    char start[TRACE_MAGIC_SIZE];
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);

    if (descriptor < 0)
        return false;
    if (pread(descriptor, start, sizeof(start), 0) != sizeof(start) ||
        memcmp(start, TRACE_MAGIC, sizeof(start)) != 0) {
        close(descriptor);
        return false;
    }

    struct trace *trace = trace_read(path, descriptor);
    bool was_refused = trace_was_refused(trace);
    trace_close(trace);
    return was_refused;
}

void trace_writer_drop_refused(struct trace_writer *writer)
{
    if (writer->older_path && is_refused_run(writer->old_path) &&
        !rename(writer->older_path, writer->old_path))
        forget_displaced(writer);
    else
        trace_writer_drop_older(writer);
}

void trace_writer_put_back(struct trace_writer *writer)
{
    if (rename(writer->old_path, writer->path) ||
        (writer->older_path && rename(writer->older_path, writer->old_path)))
        log_warning("cannot put the earlier trace back from %s: %m", writer->old_path);
    else
        log_note("%s still holds the earlier run", writer->path);
    forget_displaced(writer);
}

void trace_writer_close(struct trace_writer *writer)
{
    if (writer->file)
        output_close(writer->file, writer->path);
    free(writer->path);
}
