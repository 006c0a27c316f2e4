#include "core/linux/mmap.h"

#include <linux/mman.h>

#include "core/base/job.h"
#include "core/capture/probes/probes.h"
#include "core/linux/fs/host_files.h"
#include "core/linux/fs/regular.h"
#include "core/linux/fs/special.h"
#include "core/linux/layout.h"
#include "core/linux/limits.h"
#include "core/linux/mappings.h"
#include "core/linux/process.h"
#include "core/linux/syscall.h"
#include "core/memory/pages.h"
#include "core/space/user_pages.h"

#define ALL_ACCESS (PROT_READ | PROT_WRITE | PROT_EXEC)

_Static_assert(PROT_READ == MAPPING_READ && PROT_WRITE == MAPPING_WRITE &&
                   PROT_EXEC == MAPPING_EXECUTE,
               "an area's access is Linux's protection");

/* Programs reserve far more than they use, so only what plainly fits is faulted in ahead. */
static void prefault(struct space *space, u64 start, u64 end)
{
    if (job.prefault && end - start <= pages_free_bytes() / 2)
        user_pages_populate(space, start, end);
}

bool mmap_place(struct space *space, struct area area)
{
    area.huge = job.huge_pages && area.kind != MAPPING_STACK;
    if (!mappings_map(space, &area))
        return false;
    prefault(space, area.start, area.end);
    return true;
}

bool mmap_populate(u64 start, u64 end)
{
    for (u64 at = start; at < end && syscall_pause_after(at - start); at += PAUSE_INTERVAL) {
        if (!user_pages_populate(this_space(), at, MIN(at + PAUSE_INTERVAL, end)))
            return false;
    }
    return true;
}

u64 mmap_range_end(u64 start, u64 length)
{
    bool valid = start % PAGE_SIZE == 0 && start <= USER_END && length <= USER_END - start;

    return valid ? start + align_up(length, PAGE_SIZE) : 0;
}

s64 mmap_mapped_end(u64 start, u64 length)
{
    u64 end = mmap_range_end(start, length);

    if (start % PAGE_SIZE)
        return -EINVAL;
    return (end || !length) && areas_cover(&this_space()->areas, start, end) ? (s64)end : -ENOMEM;
}

static u64 find_place(u64 hint, u64 size, u64 ceiling)
{
    u64 alignment = job.huge_pages && size >= HUGE_PAGE_SIZE ? HUGE_PAGE_SIZE : PAGE_SIZE;

    hint = align_down(hint, PAGE_SIZE);
    if (hint >= LOWEST_MAPPING && hint < ceiling && size <= ceiling - hint &&
        areas_leave_free(&this_space()->areas, hint, hint + size))
        return hint;
    return areas_find_gap(&this_space()->areas, size, alignment, LOWEST_MAPPING, ceiling);
}

static s64 choose_address(u64 address, u64 size, u32 flags)
{
    if (!(flags & (MAP_FIXED | MAP_FIXED_NOREPLACE))) {
        address = find_place(address, size, flags & MAP_32BIT ? LOW_MAPPING_END : MAPPINGS_END);
        return address ? (s64)address : -ENOMEM;
    }
    if (address % PAGE_SIZE)
        return -EINVAL;
    if (!mmap_range_end(address, size))
        return -ENOMEM;
    if (address < LOWEST_MAPPING)
        return -EPERM;
    if (flags & MAP_FIXED_NOREPLACE &&
        !areas_leave_free(&this_space()->areas, address, address + size))
        return -EEXIST;
    return (s64)address;
}

static s64 attach_file(struct area *area, int descriptor, u64 offset)
{
    const struct file *file = descriptor_file(descriptor);

    if (!file)
        return -EBADF;
    if (file->ops == &zero_device_ops)
        return 0;
    if (file->ops != &regular_file_ops)
        return -ENODEV;
    if (offset % PAGE_SIZE || offset > INT64_MAX)
        return -EINVAL;
    area->read_only = area->shared && !file_is_writable(file);
    if (!file_is_readable(file) || (area->read_only && area->access & PROT_WRITE))
        return -EACCES;
    area->read_only |= area->shared && file->node->seals & WRITE_SEALS;
    if (area->read_only && area->access & PROT_WRITE)
        return -EPERM;
    area->content = &file->node->content;
    area->offset = offset;
    area->kind = MAPPING_FILE;
    if (area->access & PROT_EXEC && !(area->shared && area->access & PROT_WRITE)) {
        task_pin(area->content); /* the file may be closed while we wait */
        host_files_introduce_code(file->node);
    }
    return 0;
}

/* Shared zeros need a content of their own, or a fork would part them. */
static s64 attach_zeros(struct area *area, u64 size)
{
    if (area->content || !area->shared)
        return 0;
    area->content = content_create(size);
    if (!area->content)
        return -ENOMEM;
    task_pin(area->content);
    content_release(area->content);
    return 0;
}

static s64 check_flags(u32 flags)
{
    u32 type = flags & MAP_TYPE;

    if (type != MAP_PRIVATE && type != MAP_SHARED && type != MAP_SHARED_VALIDATE)
        return -EINVAL;
    if (flags & MAP_GROWSDOWN && (type != MAP_PRIVATE || !(flags & MAP_ANONYMOUS)))
        return -EINVAL;
    if (type == MAP_SHARED_VALIDATE && flags & MAP_SYNC)
        return -EOPNOTSUPP;
    return flags & MAP_HUGETLB ? -ENOMEM : 0; /* as on a Linux with no huge pages set aside */
}

s64 mmap_area(struct area area, u64 address, u64 size, u32 flags)
{
    s64 start = choose_address(address, size, flags);

    if (start < 0)
        return start;
    area.start = (u64)start;
    area.end = area.start + size;
    if (!limits_allow_mapping(&area, size) || !mmap_place(this_space(), area))
        return -ENOMEM;
    probes_note_mapping(area.start, size);
    if (flags & (MAP_POPULATE | MAP_LOCKED))
        mmap_populate(area.start, area.end);
    return start;
}

SYSCALL(mmap, u64 address, u64 length, u32 protection, u32 flags, int descriptor, u64 offset)
{
    struct area area = {
        .kind = flags & MAP_STACK ? MAPPING_STACK : MAPPING_ANONYMOUS,
        .access = protection & ALL_ACCESS,
        .shared = (flags & MAP_TYPE) != MAP_PRIVATE,
        .grows_down = flags & MAP_GROWSDOWN,
    };
    u64 size = align_up(length, PAGE_SIZE);
    s64 result = length ? check_flags(flags) : -EINVAL;

    if (!result && length > USER_END)
        return -ENOMEM;
    if (!result && !(flags & MAP_ANONYMOUS))
        result = attach_file(&area, descriptor, offset);
    result = result ?: attach_zeros(&area, size);
    return result ?: mmap_area(area, address, size, flags);
}

SYSCALL(munmap, u64 start, u64 length)
{
    u64 end = mmap_range_end(start, length);

    if (!end || !length)
        return -EINVAL;
    return mappings_unmap(this_space(), start, end) ? 0 : -ENOMEM;
}

SYSCALL(mprotect, u64 start, u64 length, u32 protection)
{
    u64 end = mmap_range_end(start, length);

    if (start % PAGE_SIZE || protection & ~(u32)(ALL_ACCESS | PROT_GROWSDOWN))
        return -EINVAL;
    if (!length)
        return 0;
    if (!end || !areas_cover(&this_space()->areas, start, end))
        return -ENOMEM;
    if (protection & PROT_GROWSDOWN)
        start = area_at(&this_space()->areas, start)->start;
    for_each_area(area, &this_space()->areas, start, end) {
        if (area->read_only && protection & PROT_WRITE)
            return -EACCES;
    }

    struct area changed = *area_at(&this_space()->areas, start);
    bool becomes_writable = protection & ~changed.access & PROT_WRITE;

    changed.start = start;
    changed.end = end;
    changed.access = protection & ALL_ACCESS;
    if ((becomes_writable && !limits_allow_mapping(&changed, end - start)) ||
        !mappings_protect(this_space(), start, end, protection & ALL_ACCESS))
        return -ENOMEM;
    prefault(this_space(), start, end);
    return 0;
}

SYSCALL(brk, u64 wanted)
{
    struct space_landmarks *landmarks = &this_space()->landmarks;
    u64 old_end = align_up(landmarks->heap_end, PAGE_SIZE), end = align_up(wanted, PAGE_SIZE);
    struct area more = {
        .start = old_end,
        .end = end,
        .kind = MAPPING_HEAP,
        .access = MAPPING_READ | MAPPING_WRITE,
    };

    if (wanted < landmarks->heap_start || wanted > MAPPINGS_END)
        return (s64)landmarks->heap_end;
    if (end == old_end || (end < old_end && mappings_unmap(this_space(), end, old_end)) ||
        (end > old_end && areas_leave_free(&this_space()->areas, old_end, end) &&
         limits_allow_mapping(&more, end - old_end) && mmap_place(this_space(), more)))
        landmarks->heap_end = wanted;
    return (s64)landmarks->heap_end;
}

static bool grow_in_place(u64 old_end, u64 end)
{
    struct area more = *area_at(&this_space()->areas, old_end - 1);

    if (more.end != old_end || end > MAPPINGS_END ||
        !areas_leave_free(&this_space()->areas, old_end, end))
        return false;
    more.offset += more.content ? more.end - more.start : 0;
    more.start = old_end;
    more.end = end;
    return mappings_map(this_space(), &more);
}

static s64 remap_to(u64 from, u64 old_size, u64 to, u64 size)
{
    if (!mmap_range_end(to, size) || to < LOWEST_MAPPING ||
        (to < from + old_size && from < to + size))
        return -EINVAL;
    if (!mappings_unmap(this_space(), to, to + size) ||
        (size < old_size && !mappings_unmap(this_space(), from + size, from + old_size)))
        return -ENOMEM;
    if (!mappings_move(this_space(), from, MIN(old_size, size), to, size))
        return -ENOMEM;
    prefault(this_space(), to + MIN(old_size, size), to + size);
    probes_note_mapping(to, size);
    return (s64)to;
}

SYSCALL(mremap, u64 from, u64 old_size, u64 size, u32 flags, u64 to)
{
    if (!mmap_range_end(from, old_size) || !old_size || !size || size > USER_END ||
        flags == MREMAP_FIXED)
        return -EINVAL;
    if (flags & ~(u32)(MREMAP_MAYMOVE | MREMAP_FIXED))
        return syscall_unsupported(EINVAL);
    old_size = align_up(old_size, PAGE_SIZE);
    size = align_up(size, PAGE_SIZE);

    const struct area *area = area_at(&this_space()->areas, from);
    if (!area || from + old_size > area->end)
        return -EFAULT;
    if (size > old_size && !limits_allow_mapping(area, area->end - area->start + size - old_size))
        return -ENOMEM;
    if (flags & MREMAP_FIXED)
        return remap_to(from, old_size, to, size);
    if (size <= old_size)
        return size == old_size || mappings_unmap(this_space(), from + size, from + old_size)
                   ? (s64)from
                   : -ENOMEM;
    if (grow_in_place(from + old_size, from + size)) {
        prefault(this_space(), from + old_size, from + size);
        probes_note_mapping(from, size);
        return (s64)from;
    }
    to = flags & MREMAP_MAYMOVE ? find_place(0, size, MAPPINGS_END) : 0;
    return to ? remap_to(from, old_size, to, size) : -ENOMEM;
}
