#include "host/elf/source_file.h"

#include <limits.h>
#include <sys/stat.h>

#include "host/elf/dwarf_lines.h"
#include "host/util/clock.h"
#include "host/util/mapped_file.h"
#include "host/util/path.h"
#include "lib/string.h"

#define LARGEST_SOURCE (64 * MIB)

/* The path comes from a program or a trace, and merely opening a device can have effects. */
bool source_file_read(const char *path, struct bytes *content)
{
    struct stat status;

    return !stat(path, &status) && S_ISREG(status.st_mode) && status.st_size &&
           (u64)status.st_size <= LARGEST_SOURCE && snapshot_file(path, content);
}

static bool is_newer(const char *path, const char *other_path)
{
    struct stat one, other;

    return other_path && !stat(path, &one) && !stat(other_path, &other) &&
           ns_of_timespec(one.st_mtim) > ns_of_timespec(other.st_mtim);
}

static bool describe(struct elf_file *file, const char *path, struct source_file *found)
{
    char whole[PATH_MAX];
    struct bytes content;

    if (!source_file_read(path, &content))
        return false;
    found->path = pool_string(&file->pool, bytes_of_text(realpath(path, whole) ? whole : path));
    found->hash = content_hash(content);
    found->is_newer = is_newer(path, file->path);
    unmap_file(content);
    return true;
}

bool source_file_find(struct elf_file *file, u64 address, const char *name,
                      struct source_file *found)
{
    const char *directory = dwarf_directory_at(file, address);
    char *path = path_join(*directory ? directory : ".", name);
    bool is_found = describe(file, path, found) || (*name != '/' && describe(file, name, found));

    found->name = pool_text(&file->pool, bytes_of_text(name));
    free(path);
    return is_found;
}
