#include "host/util/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/util/clock.h"
#include "host/util/mapped_file.h"
#include "host/util/output.h"
#include "host/util/path.h"
#include "host/util/text.h"

#define MOST_BYTES   GIB
#define MOST_ENTRIES 512

/* An entry is its value, then the value's hash. */
#define HASH_SIZE sizeof(struct content_hash)

static void make_folders(const char *path)
{
    if (!access(path, F_OK) || !strcmp(path, "/"))
        return;
    char *parent = path_folder(path);

    make_folders(parent);
    free(parent);
    mkdir(path, S_IRWXU);
}

/* NULL if the user has no place for one. */
static const char *cache_folder(void)
{
    static char *folder;
    const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");

    if (folder)
        return folder;
    if (base && base[0] == '/')
        folder = path_join(base, "baretrace");
    else if (home && home[0] == '/')
        folder = path_join(home, ".cache/baretrace");
    return folder;
}

bool cache_is_usable(void)
{
    if (!cache_folder())
        return false;
    make_folders(cache_folder());
    return !access(cache_folder(), R_OK | W_OK | X_OK);
}

static char *entry_path(const char *kind, struct content_hash key)
{
    char *digits = text_of_hex((struct bytes){key.bytes, HASH_SIZE});
    char *path = xprintf("%s/%s-%s", cache_folder(), kind, digits);

    free(digits);
    return path;
}

static bool value_of_entry(struct bytes entry, struct bytes *value)
{
    if (entry.size < HASH_SIZE)
        return false;
    *value = (struct bytes){entry.data, entry.size - HASH_SIZE};
    return !memcmp(content_hash(*value).bytes, value->data + value->size, HASH_SIZE);
}

bool cache_read(const char *kind, struct content_hash key, struct bytes *value)
{
    if (!cache_folder())
        return false;
    char *path = entry_path(kind, key);
    struct bytes entry = {0};
    bool found = map_file(path, &entry) && value_of_entry(entry, value);

    if (found)
        utimensat(AT_FDCWD, path, NULL, 0);
    else
        unmap_file(entry);
    free(path);
    return found;
}

void cache_release(struct bytes value)
{
    unmap_file((struct bytes){value.data, value.size + HASH_SIZE});
}

/* Removes the oldest entry that begins so, if one more would not fit. False if it would. */
static bool evict_one(const char *prefix, u64 incoming, u64 most_entries)
{
    DIR *folder = opendir(cache_folder());
    char oldest[NAME_MAX + 1];
    u64 oldest_time = UINT64_MAX, size = incoming, count = 0;

    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat status;

        if (strncmp(entry->d_name, prefix, strlen(prefix)) != 0 ||
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
            !S_ISREG(status.st_mode))
            continue;
        size += (u64)status.st_size;
        count++;
        if (ns_of_timespec(status.st_mtim) < oldest_time) {
            oldest_time = ns_of_timespec(status.st_mtim);
            snprintf(oldest, sizeof(oldest), "%s", entry->d_name);
        }
    }
    bool evicted = count && (size > MOST_BYTES || count >= most_entries) &&
                   !unlinkat(dirfd(folder), oldest, 0);

    closedir(folder);
    return evicted;
}

void cache_make_room(const char *kind, u64 most_entries)
{
    while (cache_folder() && evict_one(kind, 0, most_entries)) {
    }
}

void cache_write(const char *kind, struct content_hash key, struct bytes value)
{
    if (!cache_is_usable())
        return;
    struct content_hash hash = content_hash(value);
    char *path = entry_path(kind, key);

    unlink(path);
    while (evict_one("", value.size + HASH_SIZE, MOST_ENTRIES)) {
    }
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);

    if (file >= 0) {
        if (!write_all(file, value) || !write_all(file, (struct bytes){hash.bytes, HASH_SIZE}))
            unlink(path);
        close(file);
    }
    free(path);
}

void cache_remove(const char *kind, struct content_hash key)
{
    if (!cache_is_usable())
        return;
    char *path = entry_path(kind, key);

    unlink(path);
    free(path);
}
