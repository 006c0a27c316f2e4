#include "host/link/returned_files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/link/write_back.h"
#include "host/util/log.h"
#include "host/util/output.h"
#include "host/util/path.h"
#include "host/util/text.h"

#define MOST_WARNINGS     10
#define MOST_OPEN_FOLDERS 16

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void returned_files_set_aside(struct returned_files *files)
{
    struct stat status;

    if (files->folder)
        return;
    files->folder = xprintf("%s.files", files->trace_path);
    if (files->is_repeat || lstat(files->folder, &status))
        return;
    char *old = xprintf("%s.old.files", files->trace_path);

    nftw(old, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    if (rename(files->folder, old))
        log_warning("cannot rename %s to %s: %m", files->folder, old);
    free(old);
}

static int enter_folder(int parent, const char *name)
{
    if (mkdirat(parent, name, ACCESSPERMS) && errno != EEXIST)
        return -1;
    return openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* Makes and opens the folder that will hold `path`. */
static int open_parent(const char *root, const char *path)
{
    char *parts = path_folder(path), *rest;
    int folder = enter_folder(AT_FDCWD, root);

    for (char *name = strtok_r(parts, "/", &rest); name && folder >= 0;
         name = strtok_r(NULL, "/", &rest)) {
        int next = enter_folder(folder, name);

        close(folder);
        folder = next;
    }
    free(parts);
    return folder;
}

static void close_file(struct returned_files *files)
{
    if (files->file >= 0)
        close(files->file);
    if (files->parent >= 0)
        close(files->parent);
    free(files->path);
    files->path = NULL;
}

static void give_up(struct returned_files *files, const char *cause)
{
    if (files->failed++ < MOST_WARNINGS)
        log_warning("cannot store %s under %s: %s", files->path, files->folder, cause);
    if (files->file >= 0)
        unlinkat(files->parent, path_last_part(files->path), 0);
    close_file(files);
}

static bool goes_back(const struct returned_files *files, const char *path)
{
    return files->write_back && path_is_within(path, files->write_back);
}

static void keep(struct returned_files *files)
{
    struct timespec modified = {(time_t)(files->modified / NS_PER_SECOND),
                                (long)(files->modified % NS_PER_SECOND)};

    if (files->file >= 0 && files->modified)
        futimens(files->file, (struct timespec[]){modified, modified});
    if (!goes_back(files, files->path) && !files->stored++)
        files->first_stored = xstrdup(files->path);
    close_file(files);
}

static bool make_link(int parent, const char *name, struct bytes target)
{
    char *text = text_of_bytes(target);
    bool made = !symlinkat(text, parent, name);

    free(text);
    return made;
}

static bool create(struct returned_files *files, const struct file_message *message)
{
    const char *name = path_last_part(files->path);

    files->parent = open_parent(files->folder, files->path);
    if (files->parent < 0)
        return false;
    if (message->kind == FILE_DIRECTORY)
        return !mkdirat(files->parent, name, (message->mode & ACCESSPERMS) | S_IRWXU) ||
               errno == EEXIST;
    unlinkat(files->parent, name, 0);
    if (message->kind == FILE_LINK)
        return make_link(files->parent, name, message->target);
    files->file = openat(files->parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                         (mode_t)(message->mode & ACCESSPERMS) | S_IRUSR);
    return files->file >= 0;
}

static void note_change(const struct returned_files *files, const struct file_message *message)
{
    char *path = text_of_bytes(message->path);

    if (path_is_plain(message->path) && goes_back(files, path))
        write_back_note(path, message);
    else if (message->kind == FILE_ABSENT && path_is_plain(message->path) &&
             path_is_within(files->write_back, path))
        write_back_note(files->write_back, message);
    free(path);
}

static bool is_to_store(const struct returned_files *files, const struct file_message *message)
{
    if (message->kind == FILE_REGULAR)
        return !files->write_back || message->content != CONTENT_NONE;
    return message->kind == FILE_DIRECTORY || message->kind == FILE_LINK;
}

void returned_files_begin(struct returned_files *files, const struct file_message *message)
{
    returned_files_interrupt(files);
    if (files->write_back)
        note_change(files, message);
    if (!is_to_store(files, message))
        return;
    returned_files_set_aside(files);
    files->path = text_of_bytes(message->path);
    files->parent = files->file = -1;
    files->left = message->kind == FILE_REGULAR ? message->size : 0;
    files->modified = message->modified;
    if (!path_is_plain(message->path) || message->path.size == 1)
        give_up(files, "that is no plain, absolute path");
    else if (!create(files, message))
        give_up(files, strerror(errno));
    else if (message->kind == FILE_DIRECTORY)
        close_file(files);
    else if (!files->left)
        keep(files);
}

static bool leave_hole(int file, u64 size)
{
    off_t end = size ? lseek(file, (off_t)size, SEEK_CUR) : 0;

    return !size || (size <= INT64_MAX && end >= 0 && !ftruncate(file, end));
}

void returned_files_add(struct returned_files *files, const struct file_data_message *message)
{
    if (!files->path)
        return;
    if (message->coding || message->data.size > files->left ||
        message->hole > files->left - message->data.size)
        give_up(files, "its content is not as announced");
    else if (!write_all(files->file, message->data) || !leave_hole(files->file, message->hole))
        give_up(files, strerror(errno));
    else if (!(files->left -= message->data.size + message->hole))
        keep(files);
}

void returned_files_interrupt(struct returned_files *files)
{
    if (files->path)
        give_up(files, "part of it did not arrive");
}

bool returned_files_finish(struct returned_files *files, bool run_is_whole)
{
    returned_files_interrupt(files);
    if (files->write_back)
        write_back_end_run(files->folder, run_is_whole && !files->failed);
    if (files->stored == 1 && !files->is_repeat)
        log_note("the program wrote %s%s", files->folder, files->first_stored);
    else if (files->stored && !files->is_repeat)
        log_note("the program wrote %s files, which are under %s/", grouped(files->stored).text,
                 files->folder);
    if (files->failed > MOST_WARNINGS)
        log_warning("%s files in all could not be stored", grouped(files->failed).text);
    free(files->first_stored);
    free(files->folder);
    return !files->failed;
}
