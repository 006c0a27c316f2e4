/* The program runs as the host's user and group, and stays so. */

#include <linux/capability.h>

#include "core/base/job.h"
#include "core/linux/syscall.h"
#include "core/space/user_copy.h"

#define UNCHANGED UINT32_MAX

static s64 keep_ids(u64 own, u32 real, u32 effective, u32 saved)
{
    bool same = (real == own || real == UNCHANGED) &&
                (effective == own || effective == UNCHANGED) &&
                (saved == own || saved == UNCHANGED);

    return same ? 0 : -EPERM;
}

static s64 put_three(u32 id, u64 real, u64 effective, u64 saved)
{
    return put_user(real, &id) && put_user(effective, &id) && put_user(saved, &id) ? 0 : -EFAULT;
}

SYSCALL(getuid, void)
{
    return (u32)job.user_id;
}
SYSCALL_ALIAS(geteuid, getuid);

SYSCALL(getgid, void)
{
    return (u32)job.group_id;
}
SYSCALL_ALIAS(getegid, getgid);

SYSCALL(getresuid, u64 real, u64 effective, u64 saved)
{
    return put_three((u32)job.user_id, real, effective, saved);
}

SYSCALL(getresgid, u64 real, u64 effective, u64 saved)
{
    return put_three((u32)job.group_id, real, effective, saved);
}

SYSCALL(getgroups, void)
{
    return 0;
}

/* There are no privileges to have: the kernel offers nothing that would need one. */
SYSCALL(capget, u64 header, u64 sets)
{
    struct __user_cap_header_struct asked;

    if (!get_user(&asked, header))
        return -EFAULT;
    if (asked.version != _LINUX_CAPABILITY_VERSION_3)
        return put_user(header, &(u32){_LINUX_CAPABILITY_VERSION_3}) && !sets ? 0 : -EINVAL;
    return !sets || clear_user(sets,
                               _LINUX_CAPABILITY_U32S_3 * sizeof(struct __user_cap_data_struct))
               ? 0
               : -EFAULT;
}

SYSCALL(setuid, u32 id)
{
    return keep_ids(job.user_id, id, id, id);
}

SYSCALL(setgid, u32 id)
{
    return keep_ids(job.group_id, id, id, id);
}

SYSCALL(setresuid, u32 real, u32 effective, u32 saved)
{
    return keep_ids(job.user_id, real, effective, saved);
}

SYSCALL(setresgid, u32 real, u32 effective, u32 saved)
{
    return keep_ids(job.group_id, real, effective, saved);
}
