#include "core/linux/mmap.h"

#include <linux/mman.h>

#include "core/base/job.h"
#include "core/capture/probes/probes.h"
#include "core/linux/fs/regular.h"
#include "core/linux/fs/special.h"
#include "core/linux/layout.h"
#include "core/linux/process.h"
#include "core/linux/syscall.h"
#include "core/memory/pages.h"
#include "core/space/space.h"
#include "core/space/user_pages.h"

#define ALL_ACCESS (PROT_READ | PROT_WRITE | PROT_EXEC)

_Static_assert(PROT_READ == MAPPING_READ && PROT_WRITE == MAPPING_WRITE &&
                   PROT_EXEC == MAPPING_EXECUTE,
               "an area's access is Linux's protection");

/* Programs reserve far more than they use, so only what plainly fits is faulted in ahead. */
static void prefault(u64 start, u64 end)
{
    if (job.prefault && end - start <= pages_free_bytes() / 2)
        user_pages_populate(start, end);
}

bool mmap_place(struct area area)
{
    area.huge = job.huge_pages && area.kind != MAPPING_STACK;
    if (!space_map(&area))
        return false;
    prefault(area.start, area.end);
    return true;
}

u64 mmap_range_end(u64 start, u64 length)
{
    bool valid = start % PAGE_SIZE == 0 && start <= USER_END && length <= USER_END - start;

    return valid ? start + align_up(length, PAGE_SIZE) : 0;
}

static u64 find_place(u64 hint, u64 size, u64 ceiling)
{
    u64 alignment = job.huge_pages && size >= HUGE_PAGE_SIZE ? HUGE_PAGE_SIZE : PAGE_SIZE;

    hint = align_down(hint, PAGE_SIZE);
    if (hint >= LOWEST_MAPPING && hint < ceiling && size <= ceiling - hint &&
        areas_leave_free(hint, hint + size))
        return hint;
    return areas_find_gap(size, alignment, LOWEST_MAPPING, ceiling);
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
    if (flags & MAP_FIXED_NOREPLACE && !areas_leave_free(address, address + size))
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
    area->content = &file->node->content;
    area->offset = offset;
    area->kind = MAPPING_FILE;
    return 0;
}

SYSCALL(mmap, u64 address, u64 length, u32 protection, u32 flags, int descriptor, u64 offset)
{
    u32 type = flags & MAP_TYPE;
    struct area area = {
        .kind = flags & MAP_STACK ? MAPPING_STACK : MAPPING_ANONYMOUS,
        .access = protection & ALL_ACCESS,
        .shared = type != MAP_PRIVATE,
    };

    if (!length || (type != MAP_PRIVATE && type != MAP_SHARED && type != MAP_SHARED_VALIDATE))
        return -EINVAL;
    if (length > USER_END || flags & MAP_HUGETLB) /* as on a Linux with no huge pages set aside */
        return -ENOMEM;

    s64 result = flags & MAP_ANONYMOUS ? 0 : attach_file(&area, descriptor, offset);
    if (result < 0 || (result = choose_address(address, align_up(length, PAGE_SIZE), flags)) < 0)
        return result;
    area.start = (u64)result;
    area.end = area.start + align_up(length, PAGE_SIZE);
    if (!mmap_place(area))
        return -ENOMEM;
    probes_note_mapping(area.start, area.end - area.start);
    if (flags & (MAP_POPULATE | MAP_LOCKED))
        user_pages_populate(area.start, area.end);
    return result;
}

SYSCALL(munmap, u64 start, u64 length)
{
    u64 end = mmap_range_end(start, length);

    if (!end || !length)
        return -EINVAL;
    return space_unmap(start, end) ? 0 : -ENOMEM;
}

SYSCALL(mprotect, u64 start, u64 length, u32 protection)
{
    u64 end = mmap_range_end(start, length);

    if (start % PAGE_SIZE || protection & ~(u32)(ALL_ACCESS | PROT_GROWSDOWN))
        return -EINVAL;
    if (!length)
        return 0;
    if (!end || !areas_cover(start, end))
        return -ENOMEM;
    if (protection & PROT_GROWSDOWN)
        start = area_at(start)->start;
    for_each_area(area, start, end) {
        if (area->read_only && protection & PROT_WRITE)
            return -EACCES;
    }
    if (!space_protect(start, end, protection & ALL_ACCESS))
        return -ENOMEM;
    prefault(start, end);
    return 0;
}

SYSCALL(brk, u64 wanted)
{
    u64 old_end = align_up(process.heap_end, PAGE_SIZE), end = align_up(wanted, PAGE_SIZE);
    struct area more = {
        .start = old_end,
        .end = end,
        .kind = MAPPING_HEAP,
        .access = MAPPING_READ | MAPPING_WRITE,
    };

    if (wanted < process.heap_start || wanted > MAPPINGS_END)
        return (s64)process.heap_end;
    if (end == old_end || (end < old_end && space_unmap(end, old_end)) ||
        (end > old_end && areas_leave_free(old_end, end) && mmap_place(more)))
        process.heap_end = wanted;
    return (s64)process.heap_end;
}

static bool grow_in_place(u64 old_end, u64 end)
{
    struct area more = *area_at(old_end - 1);

    if (more.end != old_end || end > MAPPINGS_END || !areas_leave_free(old_end, end))
        return false;
    more.offset += more.content ? more.end - more.start : 0;
    more.start = old_end;
    more.end = end;
    return space_map(&more);
}

static s64 remap_to(u64 from, u64 old_size, u64 to, u64 size)
{
    if (!mmap_range_end(to, size) || to < LOWEST_MAPPING ||
        (to < from + old_size && from < to + size))
        return -EINVAL;
    if (!space_unmap(to, to + size) ||
        (size < old_size && !space_unmap(from + size, from + old_size)))
        return -ENOMEM;
    if (!space_move(from, MIN(old_size, size), to, size))
        return -ENOMEM;
    prefault(to + MIN(old_size, size), to + size);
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

    const struct area *area = area_at(from);
    if (!area || from + old_size > area->end)
        return -EFAULT;
    if (flags & MREMAP_FIXED)
        return remap_to(from, old_size, to, size);
    if (size <= old_size)
        return size == old_size || space_unmap(from + size, from + old_size) ? (s64)from : -ENOMEM;
    if (grow_in_place(from + old_size, from + size)) {
        prefault(from + old_size, from + size);
        probes_note_mapping(from, size);
        return (s64)from;
    }
    to = flags & MREMAP_MAYMOVE ? find_place(0, size, MAPPINGS_END) : 0;
    return to ? remap_to(from, old_size, to, size) : -ENOMEM;
}
