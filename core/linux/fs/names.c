/* The syscalls that make, remove and follow names. */

#include "core/linux/fs/file.h"
#include "core/linux/fs/host_files.h"
#include "core/linux/fs/lookup.h"
#include "core/linux/process.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"
#include "lib/string.h"

#include <linux/fs.h>

SYSCALL(mkdirat, int directory, u64 path, u32 mode)
{
    struct place place;
    s64 error = path_resolve(directory, path, AT_SYMLINK_NOFOLLOW, &place);

    return error ? error : place_create(&place, S_IFDIR | (mode & 01777));
}

SYSCALL(mkdir, u64 path, u32 mode)
{
    return sys_mkdirat(AT_FDCWD, path, mode);
}

SYSCALL(symlinkat, u64 target, int directory, u64 path)
{
    char text[MAX_PATH_SIZE];
    struct place place;
    s64 length = copy_text_from_user(text, target, sizeof(text));

    if (length <= 0)
        return length ? -EFAULT : -ENOENT;
    if (length == sizeof(text))
        return -ENAMETOOLONG;

    s64 error = path_resolve(directory, path, AT_SYMLINK_NOFOLLOW, &place);
    if (error)
        return error;

    char *copy = heap_copy_text(bytes_of_text(text));
    error = copy ? place_create(&place, S_IFLNK | 0777) : -ENOSPC;
    if (error)
        heap_free(copy);
    else
        place.node->target = copy;
    return error;
}

SYSCALL(symlink, u64 target, u64 path)
{
    return sys_symlinkat(target, AT_FDCWD, path);
}

SYSCALL(readlinkat, int directory, u64 path, u64 buffer, int size)
{
    struct node *node;
    s64 error = path_find(directory, path, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, &node);

    if (error || size <= 0 || !S_ISLNK(node->mode))
        return error ? error : -EINVAL;

    size_t length = MIN(strlen(node->target), (size_t)size);
    return copy_to_user(buffer, node->target, length) ? (s64)length : -EFAULT;
}

SYSCALL(readlink, u64 path, u64 buffer, int size)
{
    return sys_readlinkat(AT_FDCWD, path, buffer, size);
}

/* In a sticky directory, such as /tmp, nobody removes another's file. */
static bool may_remove(const struct entry *entry)
{
    return !(entry->directory->mode & S_ISVTX) || node_is_own(entry->directory) ||
           node_is_own(entry->node);
}

/* The entry of a node that exists. A wait on the host may have let another thread remove it. */
static s64 existing_entry(const struct place *place, struct entry **entry)
{
    if (!place->node)
        return place->absence ?: -ENOENT;

    s64 error = place_entry(place, entry);

    if (error)
        return error;
    if ((*entry)->node != place->node)
        return -ENOENT;
    return may_remove(*entry) ? 0 : -EPERM;
}

/* Once it has lost its name, the host could no longer be asked for it. */
static s64 load_directory(const struct place *place)
{
    return place->node && S_ISDIR(place->node->mode) ? host_files_load(place->node) : 0;
}

SYSCALL(unlinkat, int directory, u64 path, int flags)
{
    struct place place;
    struct entry *entry;

    if (flags & ~AT_REMOVEDIR)
        return -EINVAL;

    s64 error = path_resolve(directory, path, AT_SYMLINK_NOFOLLOW, &place);
    error = error ?: load_directory(&place);
    error = error ?: existing_entry(&place, &entry);
    if (error)
        return error;
    if (S_ISDIR(place.node->mode) != !!(flags & AT_REMOVEDIR))
        return flags & AT_REMOVEDIR ? -ENOTDIR : -EISDIR;
    if (flags & AT_REMOVEDIR && !node_is_empty_directory(place.node))
        return -ENOTEMPTY;
    entry_change(entry, NULL);
    return 0;
}

SYSCALL(unlink, u64 path)
{
    return sys_unlinkat(AT_FDCWD, path, 0);
}

SYSCALL(rmdir, u64 path)
{
    return sys_unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
}

SYSCALL(linkat, int old_directory, u64 old_path, int directory, u64 path, int flags)
{
    struct node *node;
    struct place place;
    struct entry *entry;

    if (flags & ~(AT_EMPTY_PATH | AT_SYMLINK_FOLLOW))
        return -EINVAL;

    s64 error = path_find(
        old_directory, old_path,
        (flags & AT_EMPTY_PATH) | (flags & AT_SYMLINK_FOLLOW ? 0 : AT_SYMLINK_NOFOLLOW), &node);

    if (error || S_ISDIR(node->mode) || node == node_anonymous())
        return error ? error : -EPERM;
    if ((node->ops && !(S_ISFIFO(node->mode) && node->links)) ||
        node->is_descriptor) /* it belongs to /proc or /dev */
        return -EXDEV;
    error = host_files_load(node);
    error = error ?: path_resolve(directory, path, AT_SYMLINK_NOFOLLOW, &place);
    if (!error)
        error = place.node ? -EEXIST : place_entry(&place, &entry);
    if (error)
        return error;
    entry_change(entry, node);
    node->changed = true;
    return 0;
}

SYSCALL(link, u64 old_path, u64 path)
{
    return sys_linkat(AT_FDCWD, old_path, AT_FDCWD, path, 0);
}

static bool lies_under(const struct entry *entry, const struct node *directory)
{
    for (struct node *above = entry->directory; above->entry; above = node_parent(above)) {
        if (above == directory)
            return true;
    }
    return false;
}

static s64 check_replacement(struct node *moved, const struct entry *to)
{
    if (lies_under(to, moved))
        return -EINVAL;
    if (!to->node)
        return 0;
    if (!may_remove(to))
        return -EPERM;
    if (S_ISDIR(moved->mode) != S_ISDIR(to->node->mode))
        return S_ISDIR(moved->mode) ? -ENOTDIR : -EISDIR;
    return S_ISDIR(moved->mode) && !node_is_empty_directory(to->node) ? -ENOTEMPTY : 0;
}

/* The host knows its files by their old paths. For a directory, EXDEV makes the caller copy. */
static s64 detach_from_host(struct node *node)
{
    if (S_ISDIR(node->mode))
        return node->changed ? 0 : -EXDEV;
    return host_files_load(node);
}

static s64 exchange(const struct place *one, const struct place *other)
{
    struct entry *first, *second;
    s64 error = other->node ? detach_from_host(other->node) : other->absence;

    error = error ?: existing_entry(one, &first);
    error = error ?: existing_entry(other, &second);
    if (error || one->node == other->node)
        return error;
    if (lies_under(first, other->node) || lies_under(second, one->node))
        return -EINVAL;
    entry_change(first, other->node);
    entry_change(second, one->node);
    one->node->changed = other->node->changed = true;
    return 0;
}

SYSCALL(renameat2, int old_directory, u64 old_path, int directory, u64 path, u32 flags)
{
    struct place source, target;
    struct entry *from, *to;
    s64 error = path_resolve(old_directory, old_path, AT_SYMLINK_NOFOLLOW, &source);

    if (flags && flags != RENAME_NOREPLACE && flags != RENAME_EXCHANGE)
        return syscall_unsupported(EINVAL);
    if (!error && !source.node)
        return source.absence;
    error = error ?: detach_from_host(source.node);
    error = error ?: path_resolve(directory, path, AT_SYMLINK_NOFOLLOW, &target);
    if (!error && flags == RENAME_EXCHANGE)
        return exchange(&source, &target);
    error = error ?: load_directory(&target);
    error = error ?: existing_entry(&source, &from);
    error = error ?: place_entry(&target, &to);
    if (error)
        return error;
    if (to->node && flags & RENAME_NOREPLACE)
        return -EEXIST;
    if (to->node == source.node)
        return 0;
    error = check_replacement(source.node, to);
    if (error)
        return error;
    entry_change(to, source.node);
    entry_change(from, NULL);
    source.node->changed = true;
    return 0;
}

SYSCALL(renameat, int old_directory, u64 old_path, int directory, u64 path)
{
    return sys_renameat2(old_directory, old_path, directory, path, 0);
}

SYSCALL(rename, u64 old_path, u64 path)
{
    return sys_renameat2(AT_FDCWD, old_path, AT_FDCWD, path, 0);
}

static s64 enter(struct node *node)
{
    if (!S_ISDIR(node->mode))
        return -ENOTDIR;
    if (!node_permits(node, MAY_EXECUTE))
        return -EACCES;
    node_hold(node);
    node_release(this_process()->directory);
    this_process()->directory = node;
    return 0;
}

SYSCALL(chdir, u64 path)
{
    struct node *node;
    s64 error = path_find(AT_FDCWD, path, 0, &node);

    return error ? error : enter(node);
}

SYSCALL(fchdir, int descriptor)
{
    const struct file *file = descriptor_any_file(descriptor);

    return file ? enter(file->node) : -EBADF;
}

SYSCALL(getcwd, u64 buffer, size_t size)
{
    char text[MAX_PATH_SIZE];
    struct bytes path = node_path(this_process()->directory, text);

    if (!this_process()->directory->links || !path.size)
        return path.size ? -ENOENT : -ENAMETOOLONG;
    if (size <= path.size)
        return -ERANGE;
    return copy_to_user(buffer, path.data, path.size + 1) ? (s64)path.size + 1 : -EFAULT;
}
