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
    struct node *directory; /* held, since a step may sleep */
    unsigned links;
    int flags;
};

static void move_to(struct walk *walk, struct node *directory)
{
    node_hold(directory);
    node_release(walk->directory);
    walk->directory = directory;
}

static void pin(struct node *node)
{
    task_pin(node ? &node->content : NULL);
}

static s64 prepend(struct walk *walk, struct bytes text)
{
    if (!text.size)
        return -ENOENT;
    if (text.size > sizeof(walk->buffer) - walk->rest.size)
        return -ENAMETOOLONG;
    walk->rest.size += text.size;
    walk->rest.data =
        memmove(walk->buffer + sizeof(walk->buffer) - walk->rest.size, text.data, text.size);
    if (walk->rest.data[0] == '/')
        move_to(walk, node_root());
    return 0;
}

static bool is_last(struct bytes rest)
{
    return path_next_name(&rest).size == 0;
}

static s64 step(struct node *directory, struct bytes name, int flags, struct place *place)
{
    *place = (struct place){.node = directory};
    if (!S_ISDIR(directory->mode))
        return -ENOTDIR;
    if (name.size && !node_permits(directory, MAY_EXECUTE))
        return -EACCES;
    if (name.size > MAX_NAME_LENGTH)
        return -ENAMETOOLONG;
    if (!name.size || bytes_equal(name, bytes_of_text(".")))
        return 0;
    if (bytes_equal(name, bytes_of_text(".."))) {
        place->node = node_parent(directory);
        return 0;
    }

    if (directory->refresh)
        directory->refresh(directory, name);

    const struct entry *entry = flags & PATH_WITHOUT_HOST
                                    ? entry_find(directory, name)
                                    : host_files_find(directory, name, flags & PATH_TO_READ);
    place->node = entry ? entry->node : NULL;
    place->directory = directory;
    place->absence = entry && entry->refused ? -EACCES : -ENOENT;
    place->length = name.size;
    memcpy(place->name, name.data, name.size);
    return 0;
}

/* Such a link's text is only for show: the file may have another name by now, or none. */
static struct place place_of_descriptor(const struct node *link)
{
    const struct process *owner = process_by_id((s32)link->owner);
    const struct file *file =
        owner ? descriptors_find(&owner->descriptors, (int)link->argument) : NULL;

    return (struct place){.node = file ? file->node : NULL, .absence = -ENOENT};
}

static s64 follow_link(struct walk *walk, const struct node *link)
{
    return ++walk->links > MAX_LINKS_FOLLOWED ? -ELOOP : prepend(walk, bytes_of_text(link->target));
}

static s64 follow_rest(struct walk *walk, bool follow_last, struct place *place)
{
    for (;;) {
        s64 error = step(walk->directory, path_next_name(&walk->rest), walk->flags, place);
        bool follows =
            place->node && S_ISLNK(place->node->mode) && (follow_last || walk->rest.size);

        if (!error && follows && place->node->is_descriptor) {
            *place = place_of_descriptor(place->node);
            follows = false;
        }
        if (!error && follows)
            error = follow_link(walk, place->node);
        if (error)
            return error;
        if (follows)
            continue;
        if (is_last(walk->rest)) {
            place->wants_directory = walk->rest.size != 0;
            return place->node && place->wants_directory && !S_ISDIR(place->node->mode) ? -ENOTDIR
                                                                                        : 0;
        }
        if (!place->node)
            return place->absence;
        move_to(walk, place->node);
    }
}

static s64 follow_path(struct walk *walk, struct node *start, const char *path, int flags,
                       struct place *place)
{
    walk->rest.size = walk->links = 0;
    walk->flags = flags;
    walk->directory = node_hold(start);

    s64 error = prepend(walk, bytes_of_text(path))
                    ?: follow_rest(walk, !(flags & AT_SYMLINK_NOFOLLOW), place);
    if (!error) {
        pin(place->node);
        pin(place->directory);
    }
    node_release(walk->directory);
    return error;
}

s64 path_resolve(int directory, u64 path, int flags, struct place *place)
{
    const struct file *file = descriptor_any_file(directory);
    struct node *start = file ? file->node : NULL;
    struct walk walk;
    s64 length = copy_text_from_user(walk.buffer, path, MAX_PATH_SIZE);

    if (length < 0 || length == MAX_PATH_SIZE)
        return length < 0 ? -EFAULT : -ENAMETOOLONG;
    if (directory == AT_FDCWD)
        start = this_process()->directory;
    if (!start && walk.buffer[0] != '/')
        return -EBADF;
    if (!length && flags & AT_EMPTY_PATH) {
        *place = (struct place){.node = start};
        pin(start);
        return 0;
    }
    return follow_path(&walk, start, walk.buffer, flags & (AT_SYMLINK_NOFOLLOW | PATH_TO_READ),
                       place);
}

s64 path_resolve_text(const char *path, int flags, struct place *place)
{
    struct walk walk;

    return follow_path(&walk, this_process()->directory, path, flags, place);
}

static s64 existing_node(s64 error, const struct place *place, struct node **node)
{
    if (error)
        return error;
    *node = place->node;
    if (place->node)
        return 0;
    return place->absence == -EACCES ? -EACCES : -ENOENT;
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

    return existing_node(follow_path(&walk, directory, path, 0, &place), &place, node);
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
    place->node = node_create_own(S_ISLNK(mode) ? mode : mode & ~this_process()->inherited.umask);
    if (!place->node)
        return -ENOSPC;
    pin(place->node);
    node_touch(place->node);
    entry_change(entry, place->node);
    return 0;
}

struct node *node_create_own(u32 mode)
{
    struct node *node = node_create(mode);

    if (node) {
        node->user_id = this_credentials()->user.effective;
        node->group_id = this_credentials()->group.effective;
        node->own_access = true;
    }
    return node;
}

bool node_is_own(const struct node *node)
{
    return node->user_id == this_credentials()->user.effective || is_capable(CAP_FOWNER);
}

bool node_permits(const struct node *node, unsigned access)
{
    unsigned looking = MAY_READ | (S_ISDIR(node->mode) ? MAY_EXECUTE : 0);
    unsigned granted = access_granted_by(node->mode, node->user_id, node->group_id);

    if (is_capable(CAP_DAC_OVERRIDE))
        granted = looking | MAY_WRITE | (node->mode & 0111 ? MAY_EXECUTE : 0);

    /* What its own user may see, the host decides: it knows of groups and lists that we do not. */
    if (!node->own_access && this_credentials()->user.effective == job.user_id)
        granted |= looking;
    return (access & ~granted) == 0;
}
