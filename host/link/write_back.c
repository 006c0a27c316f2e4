#include "host/link/write_back.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/pack/sent_files.h"
#include "host/util/clock.h"
#include "host/util/log.h"
#include "host/util/output.h"
#include "host/util/path.h"
#include "host/util/progress.h"
#include "host/util/text.h"
#include "lib/string.h"

#define MOST_WARNINGS   10
#define CHANGED_ON_HOST "it changed on the host meanwhile"

struct change {
    char *path;
    enum file_kind kind; /* FILE_ABSENT for a removal */
    bool is_stored;      /* a file or link, whose content has come back */
    mode_t mode;
    u64 modified;
};

static struct {
    char *folder, *store;
    bool is_whole;
    ARRAY(struct change) changes; /* parents first */
    struct map kinds;             /* by path, of what is there at the end */
    u64 written, removed, failed;
} run;

void write_back_begin_run(const char *folder)
{
    for (size_t i = 0; i < run.changes.count; i++)
        free(run.changes.items[i].path);
    free(run.changes.items);
    free(run.kinds.entries);
    free(run.folder);
    free(run.store);
    memset(&run, 0, sizeof(run));
    run.folder = xstrdup(folder);
}

void write_back_note(const char *path, const struct file_message *message)
{
    if (message->kind == FILE_REFUSED || message->kind > FILE_LINK)
        return;
    *array_push(&run.changes) = (struct change){
        .path = xstrdup(path),
        .kind = (enum file_kind)message->kind,
        .is_stored = message->kind == FILE_LINK ||
                     (message->kind == FILE_REGULAR && message->content != CONTENT_NONE),
        .mode = message->mode & ACCESSPERMS,
        .modified = message->modified,
    };
    if (message->kind != FILE_ABSENT)
        map_slot_of_bytes(&run.kinds, bytes_of_text(path))->number = message->kind;
}

void write_back_end_run(const char *store, bool is_whole)
{
    run.store = store ? xstrdup(store) : NULL;
    run.is_whole = is_whole;
}

/* Opens each folder on the way by itself, so that none can be a link. Negative on an error. */
static int open_parent(const char *root, const char *path)
{
    char *parts = path_folder(path), *rest;
    int folder = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);

    for (char *name = strtok_r(parts, "/", &rest); name && folder >= 0;
         name = strtok_r(NULL, "/", &rest)) {
        int next = openat(folder, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

        close(folder);
        folder = next;
    }
    free(parts);
    return folder;
}

/* We change a folder's times ourselves, and a hard link's ctime when we replace its twin. */
static bool is_as_seen(const char *path, const struct stat *now)
{
    const struct stat *seen = sent_files_status(path);

    if (!seen || seen->st_ino != now->st_ino || seen->st_mode != now->st_mode)
        return false;
    return S_ISDIR(now->st_mode) ||
           (seen->st_size == now->st_size &&
            ns_of_timespec(seen->st_mtim) == ns_of_timespec(now->st_mtim) &&
            (seen->st_nlink > 1 || ns_of_timespec(seen->st_ctim) == ns_of_timespec(now->st_ctim)));
}

static void complain(const char *path, const char *cause, bool is_stored)
{
    if (run.failed++ >= MOST_WARNINGS)
        return;
    if (is_stored)
        log_warning("%s is not written back: %s; the program's is %s%s", path, cause, run.store,
                    path);
    else
        log_warning("%s is left as it is: %s", path, cause);
}

static void remove_tree(int parent, const char *path);

static void remove_entries(int parent, const char *path)
{
    int folder = openat(parent, path_last_part(path), O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = folder >= 0 ? fdopendir(folder) : NULL;

    if (!listing)
        return;
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        char *inner = path_join(path, entry->d_name);

        if (path_is_plain(bytes_of_text(inner)))
            remove_tree(folder, inner);
        free(inner);
    }
    closedir(listing);
}

/* What has a successor of its own sort stays until that replaces it. */
static void remove_tree(int parent, const char *path)
{
    u64 successor = map_get_of_bytes(&run.kinds, bytes_of_text(path)).number;
    u64 failed_before = run.failed;
    struct stat status;

    if (fstatat(parent, path_last_part(path), &status, AT_SYMLINK_NOFOLLOW))
        return;
    bool is_folder = S_ISDIR(status.st_mode);

    if (successor && !is_folder && successor != FILE_DIRECTORY)
        return;
    if (!is_as_seen(path, &status)) {
        complain(path, CHANGED_ON_HOST, false);
        return;
    }
    if (is_folder)
        remove_entries(parent, path);
    if ((is_folder && successor == FILE_DIRECTORY) || run.failed != failed_before)
        return;
    if (unlinkat(parent, path_last_part(path), is_folder ? AT_REMOVEDIR : 0))
        complain(path, strerror(errno), false);
    else
        run.removed += !is_folder;
}

static bool set_time(int parent, const char *name, const struct change *change)
{
    struct timespec modified = {(time_t)(change->modified / NS_PER_SECOND),
                                (long)(change->modified % NS_PER_SECOND)};

    return !utimensat(parent, name, (struct timespec[]){modified, modified}, AT_SYMLINK_NOFOLLOW);
}

static bool copy_link(int store, const char *name, int parent, const char *copy)
{
    char target[MAX_PATH_SIZE] = "";

    return readlinkat(store, name, target, sizeof(target) - 1) > 0 &&
           !symlinkat(target, parent, copy);
}

static bool copy_file(int store, const char *name, int parent, const char *copy, mode_t mode)
{
    int from = openat(store, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    int to = from < 0 ? -1 : openat(parent, copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    bool copied = to >= 0 && copy_rest(from, to);

    if (from >= 0)
        close(from);
    return to >= 0 && !close(to) && copied;
}

/* Puts the stored file beside its place, under the name `copy`. */
static bool bring_near(int store, int parent, const char *copy, const struct change *change)
{
    const char *name = path_last_part(change->path);

    if (change->kind == FILE_LINK)
        return copy_link(store, name, parent, copy);
    return (!linkat(store, name, parent, copy, 0) ||
            copy_file(store, name, parent, copy, change->mode)) &&
           set_time(parent, copy, change) && !fchmodat(parent, copy, change->mode, 0);
}

/* These return the cause of a failure, or NULL. This one looks last, to leave the least time. */
static const char *replace_with(int parent, const char *copy, const char *path)
{
    const char *name = path_last_part(path);
    const struct stat *seen = sent_files_status(path);
    struct stat status;
    bool exists = !fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW);

    if (exists ? !is_as_seen(path, &status) : seen && !S_ISDIR(seen->st_mode))
        return CHANGED_ON_HOST;
    if (exists && fchownat(parent, copy, status.st_uid, status.st_gid, AT_SYMLINK_NOFOLLOW) &&
        errno != EPERM && errno != EINVAL)
        return strerror(errno);
    return renameat(parent, copy, parent, name) ? strerror(errno) : NULL;
}

static const char *put_file(int parent, const struct change *change)
{
    int store = open_parent(run.store, change->path);

    if (store < 0)
        return strerror(errno);
    char *copy = xprintf(".baretrace-%d", getpid());
    const char *cause = bring_near(store, parent, copy, change)
                            ? replace_with(parent, copy, change->path)
                            : strerror(errno);

    if (cause)
        unlinkat(parent, copy, 0);
    else
        unlinkat(store, path_last_part(change->path), 0);
    run.written += !cause;
    free(copy);
    close(store);
    return cause;
}

/* It stays open to us, so that it can be filled. */
static const char *put_folder(int parent, const struct change *change)
{
    const char *name = path_last_part(change->path);
    struct stat status;

    if (mkdirat(parent, name, S_IRWXU) && errno != EEXIST)
        return strerror(errno);
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISDIR(status.st_mode))
        return CHANGED_ON_HOST;
    mode_t mode = (status.st_mode & (S_ISGID | S_ISVTX)) | change->mode | S_IRWXU;

    return fchmodat(parent, name, mode, AT_SYMLINK_NOFOLLOW) ? strerror(errno) : NULL;
}

static const char *put_attributes(int parent, const struct change *change)
{
    const char *name = path_last_part(change->path);
    struct stat status;

    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode) ||
        !is_as_seen(change->path, &status))
        return CHANGED_ON_HOST;
    if (fchmodat(parent, name, change->mode, AT_SYMLINK_NOFOLLOW) ||
        !set_time(parent, name, change))
        return strerror(errno);
    run.written++;
    return NULL;
}

static const char *put(int parent, const struct change *change)
{
    if (change->kind == FILE_DIRECTORY)
        return put_folder(parent, change);
    return change->is_stored ? put_file(parent, change) : put_attributes(parent, change);
}

static void apply(const struct change *change)
{
    int parent = open_parent("/", change->path);
    const char *cause = NULL;

    if (parent < 0) {
        if (change->kind != FILE_ABSENT || errno != ENOENT)
            complain(change->path, strerror(errno), change->is_stored);
        return;
    }
    if (change->kind == FILE_ABSENT && !strcmp(change->path, run.folder))
        remove_entries(parent, change->path);
    else if (change->kind == FILE_ABSENT)
        remove_tree(parent, change->path);
    else if (change->kind == FILE_DIRECTORY || strcmp(change->path, run.folder) != 0)
        cause = put(parent, change);
    if (cause)
        complain(change->path, cause, change->is_stored);
    close(parent);
}

/* Children first, and only what is empty. */
static void tidy_store(void)
{
    for (size_t i = run.changes.count; run.store && i--;) {
        char *path = xprintf("%s%s", run.store, run.changes.items[i].path);

        for (char *end = strchr(path, '\0'); end >= path + strlen(run.store); end--) {
            if (*end && *end != '/')
                continue;
            *end = '\0';
            if (rmdir(path) && errno != ENOENT)
                break;
        }
        free(path);
    }
}

bool write_back_apply(void)
{
    PROGRESS_STEP("writing back the program's files");
    if (!run.changes.count)
        return true;
    if (!run.is_whole) {
        log_warning("nothing is written back to %s, as not all of the run arrived%s%s", run.folder,
                    run.store ? "; what did is under " : "", run.store ? run.store : "");
        return false;
    }
    for (size_t i = 0; i < run.changes.count; i++)
        apply(&run.changes.items[i]);
    tidy_store();
    if (run.failed > MOST_WARNINGS)
        log_warning("%s changes in all are not written back", grouped(run.failed).text);
    if (run.written || run.removed)
        log_note("wrote %s file%s back to %s, and removed %s", grouped(run.written).text,
                 plural(run.written), run.folder, grouped(run.removed).text);
    return !run.failed;
}
