/* What one source says of each instruction. Nothing here knows how that is laid out. */
#pragma once

#include "host/report/annotate/branch_figures.h"
#include "host/report/sources.h"
#include "lib/ibs/decode.h"

/* The sampled loads of one instruction. */
struct loads {
    u64 count;
    u64 misses, latency; /* of the L1; and the cycles that those took in all */
    u64 by_source[DATA_SOURCE_COUNT];
};

struct figure {
    u64 address; /* the object's own */
    struct object *object;
    struct cost cost;
    u64 taken;           /* how often it branched, where `knows_branches` */
    struct loads *loads; /* or NULL */
};

struct figures {
    struct trace *trace;
    const struct source *source;
    const struct filter *filter;

    ARRAY(struct figure) all; /* once gathered, by object and address */
    struct cost total;        /* a sample can have a second figure, on a line of Python */
    u64 gaps;
    struct branch_figures records;
    bool knows_branches, knows_loads;
    bool is_quiet; /* the source was read before, and has given its warnings */

    struct map indexes, instructions;
};

/* Set the first three members, and perhaps `is_quiet`. */
void figures_gather(struct figures *figures);
void figures_release(struct figures *figures);

/* The object's first at or after `address`, and its next; NULL if it has no more. */
const struct figure *figures_from(const struct figures *figures, const struct object *object,
                                  u64 address);
const struct figure *figures_after(const struct figures *figures, const struct figure *figure);

/* For a source's `gather`, which also adds to `total`: finds or adds a figure, and gives its index
 * in `all`. */
size_t figures_index(struct figures *figures, struct object *object, u64 address);

static inline bool loads_are_modelled(const struct figures *figures)
{
    return figures->knows_loads && figures->trace->pmu == PMU_EMULATED;
}

static inline double loads_mean_latency(const struct loads *loads)
{
    return loads->misses ? (double)loads->latency / (double)loads->misses : 0;
}

void loads_add(struct loads *sum, const struct loads *loads);
