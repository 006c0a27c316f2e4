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
    u64 its_cost;
};

struct call_shares {
    ARRAY(struct share) shares;
    u32 node; /* of the call itself */
};

struct breakdown {
    struct call_shares *calls; /* in the order given */
    size_t call_count;
    struct map share_indexes; /* plus one, by call and function */
    struct tree paths;        /* a label is a function's id, plus one */
    struct map functions;     /* by label */
};

typedef ARRAY(const struct function *) caller_list;

/* Replays the trace. `by_time` says which path is the costliest. */
struct breakdown breakdown_of(struct trace *trace, const struct timed_call *calls, size_t count,
                              bool by_time);
void breakdown_release(struct breakdown *breakdown);

/* Zeros if that call did not run the function. */
struct path_cost breakdown_cost(const struct breakdown *breakdown, size_t call,
                                const struct function *function);

/* On the share's costliest path, from the nearest up to the call's own function. */
caller_list breakdown_callers(const struct breakdown *breakdown, size_t call,
                              const struct share *share);
