/* System V shared memory. A segment is a content, and attaching it is mapping it. */

#include <linux/mman.h>
#include <linux/shm.h>

#include "core/base/job_state.h"
#include "core/linux/fs/lookup.h"
#include "core/linux/ipc/object.h"
#include "core/linux/mappings.h"
#include "core/linux/mmap.h"
#include "core/linux/process.h"
#include "core/linux/syscall.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"

#define MODE_REMOVED 01000 /* it goes with its last mapping */

struct segment {
    struct ipc_object object;
    struct content content;
    u32 maker, last_user;
    long attach_time, detach_time;
};

static struct list segments JOB_STATE;

static struct segment *segment_of(const struct ipc_object *object)
{
    return (struct segment *)object;
}

static void destroy(struct content *content)
{
    struct segment *segment = container_of(content, struct segment, content);

    list_remove(&segment->object.link);
    heap_free(segment);
}

static s64 create(u64 size, struct ipc_object **object)
{
    if (!size || size > MAX_CONTENT_SIZE)
        return -EINVAL;

    struct segment *segment = heap_alloc(sizeof(*segment));
    if (!segment)
        return -ENOMEM;
    segment->content =
        (struct content){.size = size, .users = 1, .written = true, .destroy = destroy};
    segment->maker = this_process()->id;
    *object = &segment->object;
    return 0;
}

static u64 size_of(const struct ipc_object *object)
{
    return segment_of(object)->content.size;
}

static void remove(struct ipc_object *object)
{
    if (object->rights.mode & MODE_REMOVED)
        return;
    object->rights.mode |= MODE_REMOVED;
    object->rights.key = IPC_PRIVATE;
    content_release(&segment_of(object)->content);
}

static s64 describe(const struct ipc_object *object, u64 to)
{
    const struct segment *segment = segment_of(object);
    struct shmid64_ds status = {
        .shm_perm = object->rights,
        .shm_segsz = segment->content.size,
        .shm_atime = segment->attach_time,
        .shm_dtime = segment->detach_time,
        .shm_ctime = object->change_time,
        .shm_cpid = (int)segment->maker,
        .shm_lpid = (int)segment->last_user,
        .shm_nattch = segment->content.area_count,
    };

    return put_user(to, &status) ? 0 : -EFAULT;
}

const struct ipc_kind segment_kind = {
    .objects = &segments,
    .most = SHMMNI,
    .create = create,
    .size_of = size_of,
    .remove = remove,
    .describe = describe,
};

SYSCALL(shmget, int key, u64 size, int flags)
{
    /* As on a Linux with no huge pages set aside. */
    return flags & SHM_HUGETLB ? -ENOMEM : ipc_get(&segment_kind, key, size, flags);
}

SYSCALL(shmctl, int id, int command, u64 argument)
{
    return ipc_control(&segment_kind, id, command, argument);
}

SYSCALL(shmat, int id, u64 address, int flags)
{
    bool writes = !(flags & SHM_RDONLY), runs = flags & SHM_EXEC;
    u32 placement = flags & SHM_REMAP ? MAP_FIXED : MAP_FIXED_NOREPLACE;
    struct ipc_object *object;
    s64 result = ipc_find(&segment_kind, id,
                          MAY_READ | (writes ? MAY_WRITE : 0) | (runs ? MAY_EXECUTE : 0), &object);

    if (result || (!address && flags & SHM_REMAP))
        return result ?: -EINVAL;

    struct segment *segment = segment_of(object);
    struct area area = {
        .content = &segment->content,
        .kind = MAPPING_ANONYMOUS,
        .access = MAPPING_READ | (writes ? MAPPING_WRITE : 0) | (runs ? MAPPING_EXECUTE : 0),
        .shared = true,
        .read_only = !writes,
    };
    task_pin(&segment->content);
    result = mmap_area(area, flags & SHM_RND ? align_down(address, PAGE_SIZE) : address,
                       align_up(segment->content.size, PAGE_SIZE), address ? placement : 0);
    if (result < 0)
        return result == -EEXIST ? -EINVAL : result;
    segment->attach_time = ipc_now();
    segment->last_user = this_process()->id;
    return result;
}

/* The first of what is left of a segment that was attached at `start`. */
static const struct area *find_piece(u64 start)
{
    for_each_area(area, &this_space()->areas, start, start + MAX_CONTENT_SIZE) {
        if (area->content && area->content->destroy == destroy &&
            area->start - area->offset == start)
            return area;
    }
    return NULL;
}

SYSCALL(shmdt, u64 start)
{
    const struct area *piece = find_piece(start);

    if (!piece)
        return -EINVAL;

    struct segment *segment = container_of(piece->content, struct segment, content);
    segment->detach_time = ipc_now();
    segment->last_user = this_process()->id;
    for (; piece; piece = find_piece(start)) {
        if (!mappings_unmap(this_space(), piece->start, piece->end))
            return -ENOMEM;
    }
    return 0;
}
