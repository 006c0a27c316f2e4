#include "host/export/destination.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/util/log.h"
#include "host/util/output.h"

static const char *unfinished_draft;

static void remove_unfinished_draft(void)
{
    if (unfinished_draft)
        unlink(unfinished_draft);
}

/* A link, a pipe or a device must be written through, not replaced. */
static bool can_be_replaced(const char *path)
{
    struct stat status;

    return strcmp(path, "-") != 0 && (lstat(path, &status) || S_ISREG(status.st_mode));
}

struct destination destination_open(const char *path, bool seekable)
{
    struct destination destination = {.path = path};

    if (can_be_replaced(path)) {
        destination.draft_path = xprintf("%s.%d.part", path, getpid());
        destination.file = fopen(destination.draft_path, "w+xe");
        unfinished_draft = destination.file ? destination.draft_path : NULL;
        atexit(remove_unfinished_draft);
    } else {
        destination.is_spooled = seekable;
        destination.file = seekable ? tmpfile() : output_open(path);
    }
    if (!destination.file)
        fail_to_write(path);
    return destination;
}

static FILE *copy_spool(const struct destination *destination)
{
    FILE *spool = destination->file, *out = output_open(destination->path);
    char block[64 * KIB];

    if (fflush(spool) || ferror(spool) || fseek(spool, 0, SEEK_SET))
        fail_to_write("a temporary file");
    for (size_t size; (size = fread(block, 1, sizeof(block), spool));)
        fwrite(block, 1, size, out);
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

void refuse_to_overwrite(const char *path, const struct trace *trace)
{
    struct stat output, input;

    if (!stat(path, &output) && !fstat(trace->descriptor, &input) &&
        output.st_dev == input.st_dev && output.st_ino == input.st_ino)
        fail("%s is the trace that is being read; write to another file", path);
}
