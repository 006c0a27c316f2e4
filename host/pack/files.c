#include "host/pack/files.h"

#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/util/log.h"
#include "host/util/path.h"
#include "host/util/progress.h"
#include "lib/string.h"
#include "lib/wire/files.h"

#define MAX_LINKS_FOLLOWED 40

/* With a host on the link, what would pass these limits waits until the program opens it. */
#define LARGEST_PACKED_ARGUMENT (8 * MIB)
#define PACKING_BUDGET          (128 * MIB)

bool is_machine_path(const char *path)
{
    return path_is_within(path, "/proc") || path_is_within(path, "/sys") ||
           (!strncmp(path, "/dev/", strlen("/dev/")) && !path_is_within(path, "/dev/shm"));
}

static struct packed_file *add_entry(struct job *job, const char *path, const struct stat *status)
{
    union map_value *place = map_slot_of_bytes(&job->file_places, bytes_of_text(path));

    if (!place->number) {
        *array_push(&job->files) = (struct packed_file){.path = xstrdup(path),
                                                        .is_regular = S_ISREG(status->st_mode),
                                                        .is_bare_folder = S_ISDIR(status->st_mode),
                                                        .size = (u64)status->st_size};
        place->number = job->files.count;
    }
    return &job->files.items[place->number - 1];
}

static void add_content(struct job *job, struct packed_file *file)
{
    if (!file->is_regular || file->with_content)
        return;
    file->with_content = true;
    job->packed_size += file->size;
}

static void add_or_defer_content(struct job *job, struct packed_file *file, u64 largest)
{
    if (!file->is_regular || file->with_content)
        return;
    if (job->settings.has_host &&
        (file->size > largest || job->packed_size + file->size > PACKING_BUDGET))
        job->deferred_size += file->size;
    else
        add_content(job, file);
}

static struct packed_file *walk(struct job *job, const char *folder, const char *path,
                                unsigned *links_left);

/* One part of a path. The entry is valid until the next is added. */
static struct packed_file *step(struct job *job, const char *folder, const char *name,
                                unsigned *links_left)
{
    char *path = !strcmp(name, "..")  ? path_folder(folder)
                 : !strcmp(name, ".") ? xstrdup(folder)
                                      : path_join(folder, name);
    struct packed_file *file = NULL;
    struct stat status;

    if (!is_machine_path(path) && !lstat(path, &status))
        file = add_entry(job, path, &status);
    if (file && S_ISLNK(status.st_mode)) {
        char target[PATH_MAX] = "";
        bool can_follow = *links_left && readlink(path, target, sizeof(target) - 1) > 0;

        *links_left -= can_follow;
        file = can_follow ? walk(job, folder, target, links_left) : NULL;
    }
    free(path);
    return file;
}

/* Adds all that lies on the way from `folder`, which is free of links, and follows every link. */
static struct packed_file *walk(struct job *job, const char *folder, const char *path,
                                unsigned *links_left)
{
    struct packed_file *file = step(job, path[0] == '/' ? "/" : folder, ".", links_left);
    char *parts = xstrdup(path), *rest;

    for (char *name = strtok_r(parts, "/", &rest); name && file; name = strtok_r(NULL, "/", &rest))
        file = file->is_regular ? NULL : step(job, file->path, name, links_left);
    free(parts);
    return file;
}

static struct packed_file *reach(struct job *job, const char *path)
{
    unsigned links_left = MAX_LINKS_FOLLOWED;

    return *path ? walk(job, job->directory, path, &links_left) : NULL;
}

static void serve_under(struct job *job, const char *root)
{
    map_slot_of_bytes(&job->served_roots, bytes_of_text(root))->number = true;
}

bool job_was_given(const struct job *job, const char *path)
{
    for (size_t length = strlen(path); length; length--) {
        bool ends_a_part = path[length] == '/' || !path[length] || length == 1;

        if (ends_a_part &&
            map_get_of_bytes(&job->served_roots, (struct bytes){(const u8 *)path, length}).number)
            return true;
    }
    return false;
}

void job_pack_working_directory(struct job *job)
{
    reach(job, job->directory);
    serve_under(job, job->directory);
}

void job_serve_everything(struct job *job)
{
    job->serves_everything = true;
    serve_under(job, "/");
}

void job_watch_folder(struct job *job, const char *path)
{
    struct stat status;

    if (stat(path, &status) || (S_ISDIR(status.st_mode) && access(path, W_OK | X_OK)))
        fail("--write-back %s: %m; name a folder that you can write to", path);
    const struct packed_file *folder = reach(job, path);

    if (!folder || !S_ISDIR(status.st_mode))
        fail("--write-back %s: that is no ordinary folder; name the one that the program writes in",
             path);
    job->write_back = xstrdup(folder->path);
    serve_under(job, folder->path);
    bake_message(&job->messages, &file_request_layout,
                 &(struct file_request_message){.want = WANT_ALL_CHANGES});
}

char *job_pack_file(struct job *job, const char *path)
{
    struct packed_file *file = reach(job, path);

    if (!file)
        return NULL;
    add_content(job, file);
    return xstrdup(file->path);
}

typedef void entry_visitor(struct job *job, const char *path, const struct stat *status);

static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* In the order of their names, so that the same folder always gives the same image. */
static void visit_entries(struct job *job, const char *folder, entry_visitor *visit)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, compare_names);

    if (count < 0) {
        log_warning("%s is packed empty: %m", folder);
        return;
    }
    for (int i = 0; i < count; i++) {
        char *path = path_join(folder, entries[i]->d_name);
        struct stat status;

        if (path_is_plain(bytes_of_text(path)) && !is_machine_path(path) && !lstat(path, &status))
            visit(job, path, &status);
        free(path);
        free(entries[i]);
    }
    free(entries);
}

static void pack_with_all_below(struct job *job, const char *path, const struct stat *status)
{
    struct packed_file *file = add_entry(job, path, status);

    file->is_bare_folder = false;
    add_or_defer_content(job, file, PACKING_BUDGET);
    if (S_ISDIR(status->st_mode))
        visit_entries(job, path, pack_with_all_below);
}

void job_pack_tree(struct job *job, const char *path)
{
    PROGRESS_STEP("listing %s", path);
    struct stat status;

    if (access(path, R_OK) || stat(path, &status))
        fail("--file %s: %m", path);
    const struct packed_file *file = reach(job, path);

    if (!file || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        fail("--file %s: only ordinary files and folders can be packed; copy it to a file", path);
    serve_under(job, file->path);
    pack_with_all_below(job, file->path, &status);
}

static void pack_named(struct job *job, const char *path)
{
    struct packed_file *file = reach(job, path);

    if (!file)
        return;
    if (!job->settings.has_host && file->is_bare_folder)
        log_warning("an argument does not pack the folder %s; if the program reads it, add --file",
                    path);
    serve_under(job, file->path);
    add_or_defer_content(job, file, LARGEST_PACKED_ARGUMENT);
}

/* What a shell makes of <(command). */
static bool is_inherited_descriptor(const char *path)
{
    return (path_is_within(path, "/dev/fd") || path_is_within(path, "/proc/self/fd")) &&
           strtol(path_last_part(path), NULL, 10) > STDERR_FILENO;
}

void job_pack_argument(struct job *job, const char *word)
{
    const char *equals = strchr(word, '=');
    const char *inner = equals                                   ? equals + 1
                        : word[0] == '@'                         ? word + 1
                        : word[0] == '-' && isalpha((u8)word[1]) ? word + 2
                                                                 : "";

    if (is_inherited_descriptor(word))
        log_warning("%s is a descriptor of this shell, which the program does not get; use stdin "
                    "or a file",
                    word);
    pack_named(job, word);
    /* In `cut -d/` and `sort --field-separator=/`, the slash is no folder to hand out. */
    if (inner[strspn(inner, "/.")])
        pack_named(job, inner);
}

/* The program must decide as it did before: Python reads a source whose date is not its .pyc's. */
static void keep_date(struct packed_file *file)
{
    file->keeps_date = file->is_regular;
}

static void pack_status(struct job *job, const char *path, const struct stat *status)
{
    keep_date(add_entry(job, path, status));
}

void job_pack_served(struct job *job, enum served_how how, const char *path)
{
    if (how == SERVED_REFUSED)
        return;
    struct packed_file *file = reach(job, path);
    bool needs_content = how == SERVED_PACKED || how == SERVED_FETCHED;

    if (file && how != SERVED_PACKED)
        keep_date(file);
    if (!file && needs_content)
        log_warning("%s, which the earlier run read, is no longer there", path);
    else if (file && needs_content)
        add_content(job, file);
    else if (file && how == SERVED_LISTED)
        visit_entries(job, file->path, pack_status);
}
