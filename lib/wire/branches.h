/* Branch records. The records themselves are part of a sample. See docs/branches.md. */
#pragma once

#include "lib/wire/message.h"

enum {
    MSG_BRANCH_REQUEST = MSG_FIRST_BRANCHES,
    MSG_BRANCH_SETUP,
};

/* Which taken branches are recorded. A ring is the one in which a branch ends. */
#define BRANCHES_IN_USER       BIT(0)
#define BRANCHES_IN_KERNEL     BIT(1)
#define BRANCHES_CONDITIONAL   BIT(2)
#define BRANCHES_CALL          BIT(3)
#define BRANCHES_INDIRECT_CALL BIT(4)
#define BRANCHES_RETURN        BIT(5)
#define BRANCHES_INDIRECT_JUMP BIT(6)
#define BRANCHES_JUMP          BIT(7)
#define BRANCHES_FAR           BIT(8) /* syscalls, interrupts and their returns */
#define BRANCHES_AS_STACK      BIT(9) /* a return takes the last call away */

#define BRANCHES_NEAR                                                                              \
    (BRANCHES_CONDITIONAL | BRANCHES_CALL | BRANCHES_INDIRECT_CALL | BRANCHES_RETURN |             \
     BRANCHES_INDIRECT_JUMP | BRANCHES_JUMP)

/* With this filter samples carry no records: their stacks are made of them. */
#define BRANCHES_CALL_STACK                                                                        \
    (BRANCHES_IN_USER | BRANCHES_CALL | BRANCHES_INDIRECT_CALL | BRANCHES_RETURN |                 \
     BRANCHES_AS_STACK)

/* From the host. */
struct branch_request_message {
    u64 filter; /* BRANCHES_* */
    u64 is_beside_pt;
};
MESSAGE(branch_request, MSG_BRANCH_REQUEST, filter, is_beside_pt);

enum lbr_design {
    LBR_NONE,
    LBR_LEGACY,
    LBR_ARCHITECTURAL,
    LBR_AMD_V2,
    LBR_DESIGN_COUNT,
};

#define LBR_HAS_MISPREDICTIONS BIT(0)
#define LBR_HAS_CYCLES         BIT(1)
#define LBR_FILTERS_KINDS      BIT(2)
#define LBR_HAS_CALL_STACK     BIT(3)
#define LBR_FREEZES            BIT(4) /* at a counter's interrupt */
#define LBR_RUNS_BESIDE_PT     BIT(5)

/* What a trial found, in a job that records branches or has no program. */
struct branch_setup_message {
    u64 design; /* enum lbr_design */
    u64 depth;
    u64 features; /* the LBR_* bits */
    u64 filter;   /* as asked for, or 0 */
};
MESSAGE(branch_setup, MSG_BRANCH_SETUP, design, depth, features, filter);
