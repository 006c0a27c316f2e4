#include "host/util/destination.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/util/log.h"
#include "host/util/output.h"
#include "host/util/path.h"
#include "host/util/progress.h"

static const char *unfinished_draft;

static void remove_unfinished_draft(void)
{
    if (unfinished_draft)
        unlink(unfinished_draft);
}

static void die_without_draft(int number)
{
    remove_unfinished_draft();
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static void guard_draft(const char *path)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};

    unfinished_draft = path;
    atexit(remove_unfinished_draft);
    for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
        if (signal(endings[i], die_without_draft) == SIG_IGN)
            (void)signal(endings[i], SIG_IGN);
    }
}

/* All else is written through: a link, a pipe, a device, a file in a folder that is read-only. */
static bool can_be_replaced(const char *path)
{
    char *folder = path_folder(path);
    bool may_write = !access(folder, W_OK) && (!access(path, W_OK) || errno == ENOENT);

    free(folder);
    return may_write && output_is_plain_file(path);
}

static bool holds_earlier_result(const char *path)
{
    struct stat status;

    return strcmp(path, "-") != 0 && !stat(path, &status) && status.st_size;
}

static void open_draft(struct destination *destination)
{
    struct stat earlier;

    destination->draft_path = xprintf("%s.%d.part", destination->path, getpid());
    guard_draft(destination->draft_path);
    destination->file = fopen(destination->draft_path, "w+xe");
    if (destination->file && !stat(destination->path, &earlier))
        fchmod(fileno(destination->file), earlier.st_mode & ACCESSPERMS);
}

struct destination destination_open(const char *path, bool seekable)
{
    struct destination destination = {.path = path};

    refuse_to_replace_trace(path);
    if (can_be_replaced(path)) {
        open_draft(&destination);
    } else {
        destination.is_spooled = seekable || holds_earlier_result(path);
        destination.file = destination.is_spooled ? tmpfile() : output_open(path);
    }
    if (!destination.file)
        fail_to_write(path);
    return destination;
}

static FILE *copy_spool(const struct destination *destination)
{
    FILE *spool = destination->file;

    if (fflush(spool) || ferror(spool) || lseek(fileno(spool), 0, SEEK_SET))
        fail_to_write("a temporary file");

    FILE *out = output_open(destination->path);
    progress_clear();
    if (!copy_rest(fileno(spool), output_descriptor(out)))
        fail_to_write(destination->path);
    fclose(spool);
    return out;
}

void destination_close(struct destination *destination)
{
    output_close(destination->is_spooled ? copy_spool(destination) : destination->file,
                 destination->path);
    if (destination->draft_path && rename(destination->draft_path, destination->path))
        fail_to_write(destination->path);
    unfinished_draft = NULL;
    free(destination->draft_path);
}
