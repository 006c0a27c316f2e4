/* The syscalls that place pages on nodes. */

#include <linux/mempolicy.h>

#include "core/linux/mmap.h"
#include "core/linux/syscall.h"
#include "core/linux/task.h"
#include "core/memory/pages.h"
#include "core/space/page_ranges.h"
#include "core/space/user_copy.h"
#include "core/space/user_pages.h"
#include "drivers/acpi.h"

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
    s64 end = mmap_mapped_end(start, length), error = read_policy(mode, mask, max_node, &policy);

    if (error)
        return error;
    if (end < 0 || !length)
        return end == -ENOMEM ? -EFAULT : MIN(end, 0);
    if (flags & ~(u32)(MPOL_MF_STRICT | MPOL_MF_MOVE | MPOL_MF_MOVE_ALL))
        return -EINVAL;
    return space_set_policy(this_space(), start, (u64)end, policy,
                            flags & (MPOL_MF_MOVE | MPOL_MF_MOVE_ALL))
               ? 0
               : -ENOMEM;
}

SYSCALL(get_mempolicy, u64 mode_out, u64 mask_out, u64 max_node, u64 address, u32 flags)
{
    struct memory_policy policy = this_thread()->policy;

    if (mask_out && max_node < acpi_machine.node_count)
        return -EINVAL;
    if (flags & MPOL_F_ADDR) {
        const u8 *byte = user_pages_reach(this_space(), address, MAPPING_READ);

        if (!byte)
            return -EFAULT;
        policy = area_at(&this_space()->areas, address)->policy;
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
    const struct area *area = address < USER_END ? area_at(&this_space()->areas, address) : NULL;

    if (!area)
        return -EFAULT;
    if (!paging_user_page(this_space()->root, page))
        return -ENOENT;
    if (node >= 0) {
        struct area one = *area;

        one.start = page;
        one.end = page + PAGE_SIZE;
        one.policy = (struct memory_policy){.nodes = BIT(node), .mode = MPOL_BIND};
        if (!page_ranges_cut(this_space(), one.start, one.end))
            return -ENOMEM;
        page_ranges_apply_policy(this_space(), &one);
    }
    return (int)page_node(physical_address(paging_user_page(this_space()->root, page)));
}

SYSCALL(move_pages, int process_id, u64 count, u64 addresses, u64 nodes, u64 statuses)
{
    if (!task_by_id(process_id))
        return -ESRCH;
    if (task_by_id(process_id)->thread.space != this_space())
        return syscall_unsupported(EPERM);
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
