#include "host/link/read_ahead.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "host/util/path.h"
#include "lib/string.h"

#define SMALL_SIZE     (16 * KIB)
#define HABIT_AFTER    256 /* small files; an interpreter's start reads fewer */
#define BATCH_SIZE     64
#define COST_OF_A_FILE (5 * KIB) /* the rest of its last page, and its node */

static bool is_new(struct read_ahead *ahead, const char *path)
{
    return !map_slot_of_bytes(&ahead->sent, bytes_of_text(path))->number++;
}

static void move_to(struct read_ahead *ahead, char *folder)
{
    if (ahead->listing)
        closedir(ahead->listing);
    free(ahead->folder);
    ahead->listing = NULL;
    ahead->folder = folder;
    ahead->batch_left = 0;
}

void read_ahead_note(struct read_ahead *ahead, struct host_file file, u64 size)
{
    if (!ahead->budget || size > SMALL_SIZE || !is_new(ahead, file.path) ||
        ++ahead->small_files_asked < HABIT_AFTER)
        return;
    char *folder = path_folder(file.path);

    if (!ahead->folder || strcmp(folder, ahead->folder) != 0) {
        move_to(ahead, folder);
        return;
    }
    free(folder);
    if (!ahead->listing)
        ahead->listing = fdopendir(openat(file.folder, ".", O_DIRECTORY | O_CLOEXEC));
    ahead->batch_left = ahead->listing ? BATCH_SIZE : 0;
}

static bool can_afford(struct read_ahead *ahead, struct host_file file)
{
    struct stat status;

    if (fstatat(file.folder, file.name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode) ||
        (u64)status.st_size > SMALL_SIZE || (u64)status.st_size + COST_OF_A_FILE > ahead->budget)
        return false;
    ahead->budget -= (u64)status.st_size + COST_OF_A_FILE;
    return true;
}

bool read_ahead_step(struct read_ahead *ahead, struct file_sender *sender)
{
    const struct dirent *entry = ahead->batch_left ? readdir(ahead->listing) : NULL;

    if (!entry) {
        ahead->batch_left = 0;
        return false;
    }
    char *path = path_join(ahead->folder, entry->d_name);
    struct host_file file = {dirfd(ahead->listing), entry->d_name, path};

    if (path_is_plain(bytes_of_text(path)) && is_new(ahead, path)) {
        ahead->batch_left--;
        if (can_afford(ahead, file))
            file_sender_start_ahead(sender, file);
    }
    free(path);
    return true;
}

void read_ahead_close(struct read_ahead *ahead)
{
    move_to(ahead, NULL);
    free(ahead->sent.entries);
}
