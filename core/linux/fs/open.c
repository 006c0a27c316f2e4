/* The syscalls that open files. */

#include "core/linux/fs/host_files.h"
#include "core/linux/fs/lookup.h"
#include "core/linux/fs/regular.h"
#include "core/linux/process.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"
#include "lib/string.h"

#include <linux/memfd.h>

#define MEMFD_PREFIX     "/memfd:"
#define ONLY_FOR_OPENING ((u32)(O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | __O_TMPFILE))

static s64 describe_as(const struct file_ops *ops, struct node *node, u32 flags)
{
    return descriptor_add(file_create(ops, node, (flags & ~ONLY_FOR_OPENING) | O_LARGEFILE),
                          flags & O_CLOEXEC);
}

static s64 open_regular(struct node *node, u32 flags)
{
    s64 error = flags & O_TRUNC ? regular_resize(node, 0) : host_files_load(node);

    return error ? error : describe_as(&regular_file_ops, node, flags);
}

s64 file_open_special(struct node *node, u32 flags)
{
    struct file *file = file_create(node->ops, node, flags | O_LARGEFILE);
    s64 error = file && file->ops->open ? file->ops->open(file) : 0;

    if (error) {
        file_release(file);
        return error;
    }
    if (file)
        file->flags &= ~ONLY_FOR_OPENING;
    return descriptor_add(file, flags & O_CLOEXEC);
}

static s64 open_existing(const struct place *place, u32 flags)
{
    struct node *node = place->node;
    bool writes = (flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC;

    if (flags & O_DIRECTORY && !S_ISDIR(node->mode))
        return -ENOTDIR;
    if (flags & O_PATH)
        return describe_as(&directory_ops, node, flags);
    if (S_ISLNK(node->mode))
        return -ELOOP;
    if (S_ISDIR(node->mode) && (writes || flags & O_CREAT))
        return -EISDIR;
    if (writes &&
        (!node_permits(node, MAY_WRITE) || (node->ops && !node->ops->write && !node->ops->send)))
        return -EACCES;
    if ((flags & O_ACCMODE) != O_WRONLY && !node_permits(node, MAY_READ))
        return -EACCES;
    if (node->ops)
        return file_open_special(node, flags);
    if (S_ISDIR(node->mode))
        return describe_as(&directory_ops, node, flags);
    return S_ISREG(node->mode) ? open_regular(node, flags) : -ENXIO;
}

SYSCALL(openat, int directory, u64 path, u32 flags, u32 mode)
{
    bool exclusive = flags & O_CREAT && flags & O_EXCL;
    int how = flags & O_NOFOLLOW || exclusive ? AT_SYMLINK_NOFOLLOW : 0;
    struct place place;

    if (!exclusive && !(flags & (O_TRUNC | O_PATH | O_DIRECTORY)))
        how |= PATH_TO_READ;

    s64 error = path_resolve(directory, path, how, &place);
    if (error)
        return error;
    mode = S_IFREG | (mode & PERMISSION_BITS);
    if (place.node && flags & __O_TMPFILE)
        return S_ISDIR(place.node->mode)
                   ? describe_as(&regular_file_ops,
                                 node_create_own(mode & ~this_process()->inherited.umask),
                                 flags & ~(u32)O_DIRECTORY)
                   : -ENOTDIR;
    if (place.node)
        return exclusive ? -EEXIST : open_existing(&place, flags);

    /* A file that the host refused may be replaced, but not taken for empty. */
    if (!(flags & O_CREAT) || (place.absence == -EACCES && !(flags & O_TRUNC)))
        return place.absence;
    error = place_create(&place, mode);
    return error ? error : describe_as(&regular_file_ops, place.node, flags);
}

SYSCALL(open, u64 path, u32 flags, u32 mode)
{
    return sys_openat(AT_FDCWD, path, flags, mode);
}

SYSCALL(creat, u64 path, u32 mode)
{
    return sys_openat(AT_FDCWD, path, O_CREAT | O_WRONLY | O_TRUNC, mode);
}

SYSCALL(memfd_create, u64 name, u32 flags)
{
    char path[sizeof("/") + MAX_NAME_LENGTH] = MEMFD_PREFIX;
    size_t room = sizeof(path) - sizeof(MEMFD_PREFIX) + 1;
    s64 length = copy_text_from_user(path + sizeof(path) - room, name, room);

    if (length < 0)
        return -EFAULT;
    if (flags & ~(MFD_CLOEXEC | MFD_ALLOW_SEALING) || (size_t)length == room)
        return -EINVAL;

    struct node *node = node_create_own(S_IFREG | 0777);
    if (node) {
        node->last_path = heap_copy_text(bytes_of_text(path));
        node->takes_seals = flags & MFD_ALLOW_SEALING;
    }
    return describe_as(&regular_file_ops, node, O_RDWR | (flags & MFD_CLOEXEC ? O_CLOEXEC : 0));
}
