#include "core/linux/ipc/object.h"

#include "core/base/job_state.h"
#include "core/linux/clocks.h"
#include "core/linux/fs/lookup.h"
#include "core/linux/identity.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"

#define ACCESS_BITS ((u32)(S_IRWXU | S_IRWXG | S_IRWXO))

static int next_id JOB_STATE; /* none is used twice */

long ipc_now(void)
{
    return (long)((u64)clock_read(CLOCK_REALTIME) / NS_PER_SECOND);
}

static bool is_own(const struct ipc_object *object)
{
    u32 user = this_credentials()->user.effective;

    return user == object->rights.uid || user == object->rights.cuid;
}

/* Its maker keeps the rights of an owner. */
static bool permits(const struct ipc_object *object, unsigned access)
{
    const struct ipc64_perm *rights = &object->rights;
    u32 user = is_own(object) ? this_credentials()->user.effective : rights->uid;
    u32 group = is_in_group(rights->cgid) ? rights->cgid : rights->gid;

    return !(access & ~access_granted_by(rights->mode, user, group)) || is_capable(CAP_IPC_OWNER);
}

static s64 get_existing(const struct ipc_kind *kind, const struct ipc_object *object, u64 size,
                        int flags)
{
    if (flags & IPC_CREAT && flags & IPC_EXCL)
        return -EEXIST;
    if (kind->size_of && size > kind->size_of(object))
        return -EINVAL;
    return permits(object, (unsigned)(flags >> 6 | flags >> 3 | flags) & S_IRWXO) ? object->id
                                                                                  : -EACCES;
}

s64 ipc_get(const struct ipc_kind *kind, int key, u64 size, int flags)
{
    const struct credentials *own = this_credentials();
    struct ipc_object *made;
    size_t count = 0;

    list_for_each(struct ipc_object, object, kind->objects, link) {
        if (key && object->rights.key == key)
            return get_existing(kind, object, size, flags);
        count++;
    }
    if (key && !(flags & IPC_CREAT))
        return -ENOENT;
    if (count == kind->most || next_id == INT32_MAX)
        return -ENOSPC;

    s64 error = heap_has_plenty() ? kind->create(size, &made) : -ENOMEM;
    if (error)
        return error;
    made->id = next_id++;
    made->rights.key = key;
    made->rights.uid = made->rights.cuid = own->user.effective;
    made->rights.gid = made->rights.cgid = own->group.effective;
    made->rights.mode = (u32)flags & ACCESS_BITS;
    made->change_time = ipc_now();
    list_append(kind->objects, &made->link);
    return made->id;
}

s64 ipc_find(const struct ipc_kind *kind, int id, unsigned access, struct ipc_object **object)
{
    list_for_each(struct ipc_object, candidate, kind->objects, link) {
        if (candidate->id == id) {
            *object = candidate;
            return permits(candidate, access) ? 0 : -EACCES;
        }
    }
    return -EINVAL;
}

/* Each kind's description begins with the rights. */
static s64 set(const struct ipc_kind *kind, struct ipc_object *object, u64 from)
{
    struct ipc64_perm rights;

    if (!get_user(&rights, from))
        return -EFAULT;

    s64 error = kind->set ? kind->set(object, from) : 0;
    if (error)
        return error;
    object->rights.uid = rights.uid;
    object->rights.gid = rights.gid;
    object->rights.mode = (object->rights.mode & ~ACCESS_BITS) | (rights.mode & ACCESS_BITS);
    object->change_time = ipc_now();
    return 0;
}

s64 ipc_control(const struct ipc_kind *kind, int id, int command, u64 argument)
{
    struct ipc_object *object;

    if (command != IPC_STAT && command != IPC_SET && command != IPC_RMID)
        return syscall_unsupported(EINVAL);

    s64 error = ipc_find(kind, id, command == IPC_STAT ? MAY_READ : 0, &object);
    if (error)
        return error;
    if (command == IPC_STAT)
        return kind->describe(object, argument);
    if (!is_own(object) && !is_capable(CAP_SYS_ADMIN))
        return -EPERM;
    if (command == IPC_SET)
        return set(kind, object, argument);
    kind->remove(object);
    return 0;
}

void ipc_release(void)
{
    const struct ipc_kind *const kinds[] = {&segment_kind, &semaphore_kind, &queue_kind};

    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        list_for_each(struct ipc_object, object, kinds[i]->objects, link)
            kinds[i]->remove(object);
    }
}
