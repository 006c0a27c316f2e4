/* Where the costs of some calls arose: by function, and by the path that led there. */
#pragma once

#include "host/report/pt/path_cost.h"
#include "host/report/pt/timed_calls.h"
#include "host/report/tree.h"

/* One function's own part in one call. */
struct share {
    const struct function *function;
    struct path_cost cost;
    u32 costliest_node;
};

/* One path's part in one call. */
struct path_tally {
    u32 node;
    struct path_cost self, total;
};

struct call_costs {
    ARRAY(struct share) shares;
    ARRAY(struct path_tally) tallies; /* as they were entered, so the first is the call's own */
};

struct breakdown {
    bool by_time;             /* else cost is in instructions */
    struct call_costs *calls; /* in the order given */
    size_t call_count;
    struct map share_indexes, tally_indexes; /* plus one, by call and function or node */
    struct tree paths;                       /* a label is a function's id, plus one */
    struct map functions;                    /* by label */
};

typedef ARRAY(const struct function *) function_path;

/* Replays the trace. */
struct breakdown breakdown_of(struct trace *trace, const struct timed_call *calls, size_t count,
                              bool by_time);
void breakdown_release(struct breakdown *breakdown);

/* Each gives zeros if that call did not run the function, or take the path. */
struct path_cost breakdown_own_cost(const struct breakdown *breakdown, size_t call,
                                    const struct function *function);
struct path_tally breakdown_tally(const struct breakdown *breakdown, size_t call, u32 node);

/* From the node's function, through its callers, to the call's own. The caller frees its items. */
function_path breakdown_path(const struct breakdown *breakdown, size_t call, u32 node);
