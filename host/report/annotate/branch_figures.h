/* What branch records say of each branch instruction. */
#pragma once

#include "host/report/branches/counts.h"

struct branch_figure {
    u64 reached, taken;         /* in blocks whose start was seen, so that the two compare */
    u64 recorded, mispredicted; /* as taken, in all */
    u64 timed, cycles;          /* of the blocks that it ended */
};

struct branch_figures {
    bool are_present, has_mispredictions, has_cycles;
    struct map by_address; /* and object's id: a struct branch_figure of the trace's */
};

/* Not present unless the event, which may be NULL, has samples with records. */
struct branch_figures branch_figures_of(struct trace *trace, const struct filter *filter,
                                        const struct trace_event *event);

/* NULL if no record shows that it ran. */
static inline const struct branch_figure *branch_figure_at(const struct branch_figures *figures,
                                                           const struct object *object, u64 address)
{
    return map_get(&figures->by_address, address, object->id).pointer;
}
