/* Which node a new page of the program comes from. A full node spills over to the others. */
#pragma once

#include "drivers/acpi.h"

struct memory_policy {
    u64 nodes; /* a bit for each; none means the node of the CPU that touches the page */
    u8 mode;   /* Linux's MPOL_ number */
    bool interleave;
};

static inline u64 policy_all_nodes(void)
{
    return UINT64_MAX >> (64 - acpi_machine.node_count);
}

static inline unsigned policy_node(struct memory_policy policy, u64 page_number, unsigned local)
{
    unsigned count = 1;

    if (!policy.nodes || (!policy.interleave && policy.nodes & BIT(local)))
        return local;
    for (u64 rest = policy.nodes; rest & (rest - 1); rest &= rest - 1)
        count++;
    for (u64 skip = policy.interleave ? page_number % count : 0; skip; skip--)
        policy.nodes &= policy.nodes - 1;
    return (unsigned)__builtin_ctzll(policy.nodes);
}
