#include "host/report/pt/figures.h"

#include "host/report/pt/filter.h"
#include "host/report/pt/profile.h"

static bool passes(const struct figures *figures, const struct path_counts *counts, u32 strand,
                   struct spot spot)
{
    if (!filter_is_set(figures->filter))
        return true;

    const struct place *place = spot_place(spot);
    struct trace_sample sample = strand_sample(counts, strand, &place, 1);

    return filter_accepts(figures->filter, figures->trace, &sample);
}

static void add_block(struct figures *figures, const struct path_counts *counts,
                      const struct block_count *count)
{
    struct cost cost = {count->runs, count->runs};

    for (struct block_walk at = block_start(counts, count->block); at.left; block_step(&at)) {
        if (!passes(figures, counts, count->strand, at.spot))
            continue;

        size_t index = figures_index(figures, at.spot.object, at.spot.address);

        cost_add(&figures->total, cost);
        cost_add(&figures->all.items[index].cost, cost);
        if (at.left == 1)
            figures->all.items[index].taken += count->taken;
    }
}

void pt_gather_figures(struct figures *figures)
{
    const struct path_counts *counts =
        pt_counts_for(figures->trace, figures->filter, EXACT_SHAPE, figures->is_quiet);

    figures->knows_branches = true;
    figures->gaps = pt_break_count(&counts->breaks);
    for (size_t i = 0; i < counts->by_block.count; i++)
        add_block(figures, counts, &counts->by_block.items[i]);
}
