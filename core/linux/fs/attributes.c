/* The syscalls that read and change what is known about a file. */

#include "core/linux/clocks.h"
#include "core/linux/fs/host_files.h"
#include "core/linux/fs/lookup.h"
#include "core/linux/fs/regular.h"
#include "core/linux/memory_shown.h"
#include "core/linux/process.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"
#include "lib/string.h"

#include <asm/statfs.h>
#include <linux/magic.h>

#define OUR_DEVICE  1
#define SECTOR_SIZE 512
#define UTIME_NOW   ((1 << 30) - 1)
#define UTIME_OMIT  ((1 << 30) - 2)

/* No path at all means the descriptor itself. */
static s64 find(int directory, u64 path, int flags, struct node **node)
{
    const struct file *file = descriptor_any_file(directory);

    if (flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_NO_AUTOMOUNT | AT_STATX_SYNC_TYPE))
        return -EINVAL;
    if (path)
        return path_find(directory, path, flags, node);
    *node = file ? file->node : NULL;
    if (file)
        return 0;
    return directory == AT_FDCWD ? -EFAULT : -EBADF;
}

static u64 access_time(const struct node *node)
{
    return node->has_access_time ? node->accessed : node->modified;
}

static struct stat status_of(struct node *node)
{
    u64 size = S_ISLNK(node->mode)   ? strlen(node->target)
               : S_ISDIR(node->mode) ? PAGE_SIZE
                                     : node->content.size;
    u64 accessed = access_time(node), changed = node->status_changed ?: node->modified;

    return (struct stat){
        .st_dev = OUR_DEVICE,
        .st_ino = node_number(node),
        .st_nlink = node->links, /* 1 for a directory tells find(1) not to count on it */
        .st_mode = node->mode,
        .st_uid = node->user_id,
        .st_gid = node->group_id,
        .st_rdev = node->device,
        .st_size = (long)size,
        .st_blksize = PAGE_SIZE,
        .st_blocks = (long)(S_ISLNK(node->mode) ? 0 : align_up(size, PAGE_SIZE) / SECTOR_SIZE),
        .st_atime = accessed / NS_PER_SECOND,
        .st_atime_nsec = accessed % NS_PER_SECOND,
        .st_mtime = node->modified / NS_PER_SECOND,
        .st_mtime_nsec = node->modified % NS_PER_SECOND,
        .st_ctime = changed / NS_PER_SECOND,
        .st_ctime_nsec = changed % NS_PER_SECOND,
    };
}

SYSCALL(newfstatat, int directory, u64 path, u64 to, int flags)
{
    struct node *node;
    s64 error = find(directory, path, flags, &node);

    if (error)
        return error;

    struct stat status = status_of(node);
    return put_user(to, &status) ? 0 : -EFAULT;
}

SYSCALL(stat, u64 path, u64 to)
{
    return sys_newfstatat(AT_FDCWD, path, to, 0);
}

SYSCALL(lstat, u64 path, u64 to)
{
    return sys_newfstatat(AT_FDCWD, path, to, AT_SYMLINK_NOFOLLOW);
}

SYSCALL(fstat, int descriptor, u64 to)
{
    return sys_newfstatat(descriptor, 0, to, 0);
}

SYSCALL(statx, int directory, u64 path, int flags, u32 wanted, u64 to)
{
    struct node *node;
    s64 error = find(directory, path, flags, &node);

    (void)wanted;
    if (error)
        return error;

    struct stat status = status_of(node);
    struct statx extended = {
        .stx_mask = STATX_BASIC_STATS,
        .stx_blksize = PAGE_SIZE,
        .stx_nlink = node->links,
        .stx_uid = node->user_id,
        .stx_gid = node->group_id,
        .stx_mode = (u16)node->mode,
        .stx_ino = node_number(node),
        .stx_size = (u64)status.st_size,
        .stx_blocks = (u64)status.st_blocks,
        .stx_atime = {(s64)status.st_atime, (u32)status.st_atime_nsec, 0},
        .stx_ctime = {(s64)status.st_ctime, (u32)status.st_ctime_nsec, 0},
        .stx_mtime = {(s64)status.st_mtime, (u32)status.st_mtime_nsec, 0},
        .stx_rdev_major = (u32)(node->device >> 8),
        .stx_rdev_minor = (u8)node->device,
        .stx_dev_minor = OUR_DEVICE,
    };
    return put_user(to, &extended) ? 0 : -EFAULT;
}

static s64 describe_file_system(int directory, u64 path, u64 to)
{
    struct node *node;
    s64 error = find(directory, path, 0, &node);
    struct statfs system = {
        .f_type = TMPFS_MAGIC,
        .f_bsize = PAGE_SIZE,
        .f_blocks = (long)(memory_shown().total / PAGE_SIZE),
        .f_bfree = (long)(memory_shown().free / PAGE_SIZE),
        .f_bavail = (long)(memory_shown().free / PAGE_SIZE),
        .f_namelen = MAX_NAME_LENGTH,
        .f_frsize = PAGE_SIZE,
    };

    return error || put_user(to, &system) ? error : -EFAULT;
}

SYSCALL(statfs, u64 path, u64 to)
{
    return describe_file_system(AT_FDCWD, path, to);
}

SYSCALL(fstatfs, int descriptor, u64 to)
{
    return describe_file_system(descriptor, 0, to);
}

/* It asks on behalf of the real user, unless told otherwise. */
SYSCALL(faccessat2, int directory, u64 path, u32 access, int flags)
{
    struct node *node;
    s64 error = access & ~07u || flags & ~(AT_EACCESS | AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)
                    ? -EINVAL
                    : path_find(directory, path, flags, &node);

    if (error)
        return error;

    struct credentials *own = this_credentials(), before = *own;
    if (!(flags & AT_EACCESS)) {
        own->user.effective = own->user.real;
        own->group.effective = own->group.real;
        own->capabilities.effective = own->user.real ? 0 : own->capabilities.permitted;
    }
    error = node_permits(node, access) ? 0 : -EACCES;
    *own = before;
    return error;
}

SYSCALL(faccessat, int directory, u64 path, u32 access)
{
    return sys_faccessat2(directory, path, access, 0);
}

SYSCALL(access, u64 path, u32 access)
{
    return sys_faccessat2(AT_FDCWD, path, access, 0);
}

static void note_status_change(struct node *node)
{
    node->status_changed = (u64)clock_read(CLOCK_REALTIME);
}

SYSCALL(fchmodat, int directory, u64 path, u32 mode)
{
    struct node *node;
    s64 error = find(directory, path, 0, &node);

    if (error || !node_is_own(node))
        return error ?: -EPERM;
    node->mode = (node->mode & S_IFMT) | (mode & PERMISSION_BITS);
    node->own_access = true;
    note_status_change(node);
    return 0;
}

SYSCALL(chmod, u64 path, u32 mode)
{
    return sys_fchmodat(AT_FDCWD, path, mode);
}

SYSCALL(fchmod, int descriptor, u32 mode)
{
    return sys_fchmodat(descriptor, 0, mode);
}

/* An owner may only pass a file to another of its own groups. */
static bool may_give(const struct node *node, u32 user, u32 group)
{
    return is_capable(CAP_CHOWN) || (node_is_own(node) && user == node->user_id &&
                                     (group == node->group_id || is_in_group(group)));
}

SYSCALL(fchownat, int directory, u64 path, u32 user, u32 group, int flags)
{
    struct node *node;
    s64 error = find(directory, path, flags, &node);

    if (error || (user == UNCHANGED_ID && group == UNCHANGED_ID))
        return error;
    user = user == UNCHANGED_ID ? node->user_id : user;
    group = group == UNCHANGED_ID ? node->group_id : group;
    if (!may_give(node, user, group))
        return -EPERM;
    node->user_id = user;
    node->group_id = group;
    node->own_access = true;
    note_status_change(node);
    return 0;
}

SYSCALL(chown, u64 path, u32 user, u32 group)
{
    return sys_fchownat(AT_FDCWD, path, user, group, 0);
}

SYSCALL(lchown, u64 path, u32 user, u32 group)
{
    return sys_fchownat(AT_FDCWD, path, user, group, AT_SYMLINK_NOFOLLOW);
}

SYSCALL(fchown, int descriptor, u32 user, u32 group)
{
    return sys_fchownat(descriptor, 0, user, group, 0);
}

static s64 choose_time(struct timespec asked, u64 old)
{
    if (asked.tv_nsec == UTIME_OMIT)
        return (s64)old;
    return asked.tv_nsec == UTIME_NOW ? clock_read(CLOCK_REALTIME) : timespec_to_ns(asked);
}

SYSCALL(utimensat, int directory, u64 path, u64 from, int flags)
{
    struct timespec times[2] = {{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_NOW}};
    struct node *node;
    s64 error = find(directory, path, flags, &node);

    if (error || (from && !get_user(&times, from)))
        return error ? error : -EFAULT;

    bool only_touches = times[0].tv_nsec == UTIME_NOW && times[1].tv_nsec == UTIME_NOW;
    if (!node_is_own(node) && !(only_touches && node_permits(node, MAY_WRITE)))
        return only_touches ? -EACCES : -EPERM;

    s64 accessed = choose_time(times[0], access_time(node));
    s64 modified = choose_time(times[1], node->modified);
    if (accessed < 0 || modified < 0)
        return -EINVAL;
    node->accessed = (u64)accessed;
    node->modified = (u64)modified;
    node->has_access_time = node->own_time = true;
    note_status_change(node);
    return 0;
}

SYSCALL(truncate, u64 path, u64 size)
{
    struct node *node;
    s64 error = path_find(AT_FDCWD, path, 0, &node);

    if (error || !S_ISREG(node->mode))
        return error ? error : S_ISDIR(node->mode) ? -EISDIR : -EINVAL;
    return node_permits(node, MAY_WRITE) ? regular_resize(node, size) : -EACCES;
}

SYSCALL(umask, u32 mask)
{
    u32 old = this_process()->inherited.umask;

    this_process()->inherited.umask = mask & 0777;
    return old;
}

/* As on any file system without extended attributes. */
SYSCALL(getxattr, void)
{
    return -EOPNOTSUPP;
}
SYSCALL_ALIAS(lgetxattr, getxattr);
SYSCALL_ALIAS(fgetxattr, getxattr);
SYSCALL_ALIAS(setxattr, getxattr);
SYSCALL_ALIAS(lsetxattr, getxattr);
SYSCALL_ALIAS(fsetxattr, getxattr);
SYSCALL_ALIAS(listxattr, getxattr);
SYSCALL_ALIAS(llistxattr, getxattr);
SYSCALL_ALIAS(flistxattr, getxattr);
SYSCALL_ALIAS(removexattr, getxattr);
SYSCALL_ALIAS(lremovexattr, getxattr);
SYSCALL_ALIAS(fremovexattr, getxattr);
