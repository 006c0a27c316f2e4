#include "core/linux/fs/lookup.h"

#include "core/base/job.h"
#include "core/linux/fs/host_files.h"
#include "core/linux/process.h"
#include "core/space/user_copy.h"
#include "lib/string.h"

#define MAX_LINKS_FOLLOWED 40

/* What is left of the path lies at the end of the buffer, so a link's target can go in front. */
struct walk {
    char buffer[2 * MAX_PATH_SIZE];
    struct bytes rest;
    unsigned links;
    bool without_host;
};

static s64 prepend(struct walk *walk, struct bytes text, struct node **directory)
{
    if (!text.size)
        return -ENOENT;
    if (text.size > sizeof(walk->buffer) - walk->rest.size)
        return -ENAMETOOLONG;
    walk->rest.size += text.size;
    walk->rest.data =
        memmove(walk->buffer + sizeof(walk->buffer) - walk->rest.size, text.data, text.size);
    if (walk->rest.data[0] == '/')
        *directory = node_root();
    return 0;
}

static bool is_last(struct bytes rest)
{
    return path_next_name(&rest).size == 0;
}

static s64 step(struct node *directory, struct bytes name, bool without_host, struct place *place)
{
    *place = (struct place){.node = directory};
    if (!S_ISDIR(directory->mode))
        return -ENOTDIR;
    if (name.size > MAX_NAME_LENGTH)
        return -ENAMETOOLONG;
    if (!name.size || bytes_equal(name, bytes_of_text(".")))
        return 0;
    if (bytes_equal(name, bytes_of_text(".."))) {
        place->node = node_parent(directory);
        return 0;
    }

    if (directory->refresh)
        directory->refresh(directory);

    const struct entry *entry =
        without_host ? entry_find(directory, name) : host_files_find(directory, name);
    place->node = entry ? entry->node : NULL;
    place->directory = directory;
    place->absence = entry && entry->refused ? -EACCES : -ENOENT;
    place->length = name.size;
    memcpy(place->name, name.data, name.size);
    return 0;
}

/* Such a link's text is only for show: the file may have another name by now, or none. */
static struct place place_of_descriptor(int descriptor)
{
    struct file *file = descriptor_any_file(descriptor);

    return (struct place){.node = file ? file->node : NULL, .absence = -ENOENT};
}

static s64 follow_path(struct walk *walk, struct node *directory, struct bytes path,
                       bool follow_last, struct place *place)
{
    s64 error = prepend(walk, path, &directory);

    while (!error &&
           !(error = step(directory, path_next_name(&walk->rest), walk->without_host, place))) {
        const struct node *node = place->node;
        bool follows = node && S_ISLNK(node->mode) && (follow_last || walk->rest.size);

        if (follows && node->is_descriptor) {
            *place = place_of_descriptor((int)node->argument);
            node = place->node;
            follows = false;
        }
        if (follows) {
            error = ++walk->links > MAX_LINKS_FOLLOWED
                        ? -ELOOP
                        : prepend(walk, bytes_of_text(node->target), &directory);
        } else if (is_last(walk->rest)) {
            place->wants_directory = walk->rest.size != 0;
            return node && place->wants_directory && !S_ISDIR(node->mode) ? -ENOTDIR : 0;
        } else if (!(directory = place->node)) {
            return place->absence;
        }
    }
    return error;
}

s64 path_resolve(int directory, u64 path, int flags, struct place *place)
{
    const struct file *file = descriptor_any_file(directory);
    struct node *start = directory == AT_FDCWD ? process.directory : file ? file->node : NULL;
    struct walk walk;
    s64 length = copy_text_from_user(walk.buffer, path, MAX_PATH_SIZE);

    if (length < 0 || length == MAX_PATH_SIZE)
        return length < 0 ? -EFAULT : -ENAMETOOLONG;
    if (!start && walk.buffer[0] != '/')
        return -EBADF;
    if (!length && flags & AT_EMPTY_PATH) {
        *place = (struct place){.node = start};
        return 0;
    }
    walk.rest.size = walk.links = 0;
    walk.without_host = false;
    return follow_path(&walk, start, bytes_of_text(walk.buffer), !(flags & AT_SYMLINK_NOFOLLOW),
                       place);
}

s64 path_resolve_text(const char *path, int flags, struct place *place)
{
    struct walk walk;

    walk.rest.size = walk.links = 0;
    walk.without_host = flags & PATH_WITHOUT_HOST;
    return follow_path(&walk, process.directory, bytes_of_text(path),
                       !(flags & AT_SYMLINK_NOFOLLOW), place);
}

static s64 existing_node(s64 error, const struct place *place, struct node **node)
{
    if (error)
        return error;
    *node = place->node;
    return place->node ? 0 : place->absence == -EACCES ? -EACCES : -ENOENT;
}

s64 path_find(int directory, u64 path, int flags, struct node **node)
{
    struct place place;

    return existing_node(path_resolve(directory, path, flags, &place), &place, node);
}

s64 path_find_text(struct node *directory, const char *path, struct node **node)
{
    struct walk walk;
    struct place place;

    walk.rest.size = walk.links = 0;
    walk.without_host = false;
    return existing_node(follow_path(&walk, directory, bytes_of_text(path), true, &place), &place,
                         node);
}

s64 place_entry(const struct place *place, struct entry **entry)
{
    if (!place->directory)
        return -EBUSY;
    if (!place->directory->links)
        return -ENOENT;
    if (!node_permits(place->directory, MAY_WRITE) || place->directory->refresh)
        return -EACCES;
    *entry = entry_make(place->directory, (struct bytes){(const u8 *)place->name, place->length});
    return *entry ? 0 : -ENOSPC;
}

s64 place_create(struct place *place, u32 mode)
{
    struct entry *entry;
    s64 error = place->node ? -EEXIST : place_entry(place, &entry);

    if (error)
        return error;
    if (place->wants_directory && !S_ISDIR(mode))
        return S_ISREG(mode) ? -EISDIR : -ENOENT;
    if (!(place->node = node_create(S_ISLNK(mode) ? mode : mode & ~process.umask)))
        return -ENOSPC;
    node_touch(place->node);
    entry_change(entry, place->node);
    return 0;
}

bool node_permits(const struct node *node, unsigned access)
{
    unsigned shift = node->user_id == job.user_id ? 6 : node->group_id == job.group_id ? 3 : 0;
    unsigned granted = node->mode >> shift | MAY_READ;

    if (job.user_id == 0)
        granted =
            MAY_READ | MAY_WRITE | (node->mode & 0111 || S_ISDIR(node->mode) ? MAY_EXECUTE : 0);
    return (access & ~granted) == 0;
}
