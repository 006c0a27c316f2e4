/* How often each branch was taken, and each stretch between two: from records, or from PT. */
#pragma once

#include "host/report/filter.h"

struct edge {
    const struct place *from, *to;
    u64 count, mispredicted;
};

/* Code that ran from a branch's target, without a taken branch, up to and with the next. */
struct branch_block {
    const struct place *first, *last; /* in one function */
    u64 count;
    u64 timed, cycles; /* how many of those told their cycles, and the sum */
};

struct branch_counts {
    struct trace *trace;
    const struct filter *filter; /* its files and functions are those of a branch's source */
    bool is_exact;               /* from PT: every branch that ran in ring 3 */

    ARRAY(struct edge) edges;
    ARRAY(struct branch_block) blocks; /* none where some kinds of branch were not recorded */
    u64 samples, gaps;
    u64 total, mispredicted, cycles;
    u64 unnamed; /* with an end outside executable memory, and left out */

    struct map edge_indexes, block_indexes;
};

/* Of the samples of these events, a bit for each. */
struct branch_counts branch_counts_of_samples(struct trace *trace, const struct filter *filter,
                                              u64 events);

/* From the records of the filter's events, or else from PT. Fails if there is neither. */
struct branch_counts branch_counts_of(struct trace *trace, const struct filter *filter);

void branch_counts_release(struct branch_counts *counts);

static inline bool knows_mispredictions(const struct branch_counts *counts)
{
    return !counts->is_exact && counts->trace->branch_setup.features & LBR_HAS_MISPREDICTIONS;
}

static inline double mean_cycles(u64 cycles, u64 timed)
{
    return timed ? (double)cycles / (double)timed : 0;
}
