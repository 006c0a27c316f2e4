/* Syscalls about the pages in a range that stays mapped: advice and locking. */

#include <linux/mman.h>

#include "core/linux/mappings.h"
#include "core/linux/mmap.h"
#include "core/linux/syscall.h"
#include "core/memory/pages.h"
#include "core/space/user_copy.h"

static void advise(struct area *area, int advice)
{
    if (advice == MADV_HUGEPAGE || advice == MADV_NOHUGEPAGE)
        area->huge = advice == MADV_HUGEPAGE;
    else if (advice == MADV_DONTFORK)
        area->at_fork = FORK_OMITS;
    else if (advice == MADV_WIPEONFORK && area->at_fork == FORK_COPIES)
        area->at_fork = FORK_WIPES;
    else if ((advice == MADV_DOFORK && area->at_fork == FORK_OMITS) ||
             (advice == MADV_KEEPONFORK && area->at_fork == FORK_WIPES))
        area->at_fork = FORK_COPIES;
}

static bool is_private_zeros(u64 start, u64 end)
{
    for_each_area(area, &this_space()->areas, start, end) {
        if (area->content)
            return false;
    }
    return true;
}

SYSCALL(madvise, u64 start, u64 length, int advice)
{
    s64 end = mmap_mapped_end(start, length);

    if (end < 0 || !length)
        return MIN(end, 0);
    if ((advice == MADV_WIPEONFORK || advice == MADV_FREE) && !is_private_zeros(start, (u64)end))
        return -EINVAL;
    switch (advice) {
    case MADV_DONTNEED:
    case MADV_FREE:
        return mappings_discard(this_space(), start, (u64)end) ? 0 : -ENOMEM;
    case MADV_HUGEPAGE:
    case MADV_NOHUGEPAGE:
    case MADV_DONTFORK:
    case MADV_DOFORK:
    case MADV_WIPEONFORK:
    case MADV_KEEPONFORK:
        return space_advise(this_space(), start, (u64)end, advise, advice) ? 0 : -ENOMEM;
    case MADV_POPULATE_READ:
    case MADV_POPULATE_WRITE:
        return mmap_populate(start, (u64)end) ? 0 : -ENOMEM;
    case MADV_REMOVE:
        return syscall_unsupported(EOPNOTSUPP);
    /* These concern read-ahead, merging, core dumps and swap, none of which exists here. */
    case MADV_NORMAL ... MADV_WILLNEED:
    case MADV_MERGEABLE ... MADV_UNMERGEABLE:
    case MADV_DONTDUMP ... MADV_DODUMP:
    case MADV_COLD ... MADV_PAGEOUT:
        return 0;
    default:
        return -EINVAL;
    }
}

/* The file is the memory, so there is nothing to write back. */
SYSCALL(msync, u64 start, u64 length, u32 flags)
{
    s64 end = mmap_mapped_end(start, length);

    if (flags & ~(u32)(MS_ASYNC | MS_SYNC | MS_INVALIDATE) || (flags & MS_ASYNC && flags & MS_SYNC))
        return -EINVAL;
    return MIN(end, 0);
}

SYSCALL(mincore, u64 start, u64 length, u64 vector)
{
    s64 end = mmap_mapped_end(start, length);

    for (u64 at = start; end > 0 && at < (u64)end; at += PAGE_SIZE) {
        u8 resident = paging_user_page(this_space()->root, at) != NULL;

        if (!put_user(vector++, &resident))
            return -EFAULT;
    }
    return MIN(end, 0);
}

/* Nothing is ever paged out, so to lock is only to fault in. */
SYSCALL(mlock, u64 address, u64 length)
{
    u64 start = align_down(address, PAGE_SIZE);
    s64 end = mmap_mapped_end(start, length + (address - start));

    if (end < 0)
        return end;
    return mmap_populate(start, (u64)end) ? 0 : -ENOMEM;
}

SYSCALL(munlock, void)
{
    return 0;
}
SYSCALL_ALIAS(munlockall, munlock);

/* As on a CPU without protection keys: they are never switched on. */
SYSCALL(pkey_alloc, void)
{
    return -ENOSPC;
}
