/* Syscalls about the pages in a range that stays mapped: advice, locking and NUMA placement. */

#include <linux/mempolicy.h>
#include <linux/mman.h>

#include "core/linux/mmap.h"
#include "core/linux/syscall.h"
#include "core/memory/pages.h"
#include "core/sched/thread.h"
#include "core/space/space.h"
#include "core/space/user_copy.h"
#include "core/space/user_pages.h"
#include "drivers/acpi.h"

/* The range's end, or minus an errno. */
static s64 mapped_range_end(u64 start, u64 length)
{
    u64 end = mmap_range_end(start, length);

    if (start % PAGE_SIZE)
        return -EINVAL;
    return (end || !length) && areas_cover(start, end) ? (s64)end : -ENOMEM;
}

SYSCALL(madvise, u64 start, u64 length, int advice)
{
    s64 end = mapped_range_end(start, length);

    if (end < 0 || !length)
        return MIN(end, 0);
    switch (advice) {
    case MADV_DONTNEED:
    case MADV_FREE:
        return space_discard(start, (u64)end) ? 0 : -ENOMEM;
    case MADV_HUGEPAGE:
    case MADV_NOHUGEPAGE:
        return space_allow_huge_pages(start, (u64)end, advice == MADV_HUGEPAGE) ? 0 : -ENOMEM;
    case MADV_POPULATE_READ:
    case MADV_POPULATE_WRITE:
        return user_pages_populate(start, (u64)end) ? 0 : -ENOMEM;
    case MADV_REMOVE:
        return syscall_unsupported(EOPNOTSUPP);
    /* These concern read-ahead, swap, core dumps and fork, none of which exists here. */
    case MADV_NORMAL ... MADV_WILLNEED:
    case MADV_DONTFORK ... MADV_UNMERGEABLE:
    case MADV_DONTDUMP ... MADV_PAGEOUT:
        return 0;
    default:
        return -EINVAL;
    }
}

/* The file is the memory, so there is nothing to write back. */
SYSCALL(msync, u64 start, u64 length)
{
    s64 end = mapped_range_end(start, length);

    return MIN(end, 0);
}

SYSCALL(mincore, u64 start, u64 length, u64 vector)
{
    s64 end = mapped_range_end(start, length);

    for (u64 at = start; end > 0 && at < (u64)end; at += PAGE_SIZE) {
        u8 resident = paging_user_page(at) != NULL;

        if (!put_user(vector++, &resident))
            return -EFAULT;
    }
    return MIN(end, 0);
}

/* Nothing is ever paged out, so to lock is only to fault in. */
SYSCALL(mlock, u64 address, u64 length)
{
    u64 start = align_down(address, PAGE_SIZE);
    s64 end = mapped_range_end(start, length + (address - start));

    return end < 0 ? end : user_pages_populate(start, (u64)end) ? 0 : -ENOMEM;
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

static s64 read_policy(u32 mode, u64 mask, u64 max_node, struct memory_policy *policy)
{
    u64 nodes = 0, bits = mask && max_node ? MIN(max_node - 1, MAX_NODES) : 0;

    if (bits && !get_user(&nodes, mask))
        return -EFAULT;
    nodes &= bits ? UINT64_MAX >> (64 - bits) : 0;
    mode &= ~(u32)MPOL_MODE_FLAGS;

    bool takes_none = mode == MPOL_DEFAULT || mode == MPOL_LOCAL;
    bool needs_some = !takes_none && (mode != MPOL_PREFERRED || nodes);
    if (mode > MPOL_PREFERRED_MANY || (takes_none && nodes) ||
        (needs_some && !(nodes & policy_all_nodes())))
        return -EINVAL;
    *policy = (struct memory_policy){nodes & policy_all_nodes(), (u8)mode, mode == MPOL_INTERLEAVE};
    return 0;
}

SYSCALL(set_mempolicy, u32 mode, u64 mask, u64 max_node)
{
    return read_policy(mode, mask, max_node, &this_thread()->policy);
}

SYSCALL(mbind, u64 start, u64 length, u32 mode, u64 mask, u64 max_node, u32 flags)
{
    struct memory_policy policy;
    s64 end = mapped_range_end(start, length), error = read_policy(mode, mask, max_node, &policy);

    if (error || end < 0 || !length)
        return error ? error : end == -ENOMEM ? -EFAULT : MIN(end, 0);
    return space_set_policy(start, (u64)end, policy, flags & (MPOL_MF_MOVE | MPOL_MF_MOVE_ALL))
               ? 0
               : -ENOMEM;
}

SYSCALL(get_mempolicy, u64 mode_out, u64 mask_out, u64 max_node, u64 address, u32 flags)
{
    struct memory_policy policy = this_thread()->policy;

    if (mask_out && max_node < acpi_machine.node_count)
        return -EINVAL;
    if (flags & MPOL_F_ADDR) {
        const u8 *byte = user_pages_reach(address, MAPPING_READ);

        if (!byte)
            return -EFAULT;
        policy = area_at(address)->policy;
        if (flags & MPOL_F_NODE)
            policy.mode = (u8)page_node(physical_address(byte));
    }

    int mode = policy.mode;
    u64 nodes = flags & MPOL_F_MEMS_ALLOWED ? policy_all_nodes() : policy.nodes;
    size_t mask_size = align_up(MIN(max_node - 1, 8 * PAGE_SIZE), 64) / 8;

    if ((mode_out && !put_user(mode_out, &mode)) ||
        (mask_out && !(clear_user(mask_out, mask_size) && put_user(mask_out, &nodes))))
        return -EFAULT;
    return 0;
}

/* The page's node afterwards, or minus an errno. A negative `node` only asks. */
static int move_page(u64 address, int node)
{
    u64 page = align_down(address, PAGE_SIZE);
    const struct area *area = address < USER_END ? area_at(address) : NULL;

    if (!area)
        return -EFAULT;
    if (!paging_user_page(page))
        return -ENOENT;
    if (node >= 0) {
        struct area one = *area;

        one.start = page;
        one.end = page + PAGE_SIZE;
        one.policy = (struct memory_policy){.nodes = BIT(node), .mode = MPOL_BIND};
        if (!user_pages_cut(one.start, one.end))
            return -ENOMEM;
        user_pages_apply_policy(&one);
    }
    return (int)page_node(physical_address(paging_user_page(page)));
}

SYSCALL(move_pages, int process_id, u64 count, u64 addresses, u64 nodes, u64 statuses)
{
    if (process_id && !thread_by_id((u64)process_id))
        return -ESRCH;
    for (u64 i = 0; i < count; i++) {
        u64 address;
        int node = -1;

        if (!get_user(&address, addresses + i * sizeof(address)) ||
            (nodes && !get_user(&node, nodes + i * sizeof(node))))
            return -EFAULT;
        if (nodes && (size_t)node >= acpi_machine.node_count)
            return -ENODEV;

        int status = move_page(address, node);
        if (!put_user(statuses + i * sizeof(status), &status))
            return -EFAULT;
    }
    return 0;
}
