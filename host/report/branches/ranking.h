/* `report -b`: the hottest branches, the most mispredicted, and the blocks that took longest. */
#pragma once

#include "host/report/branches/counts.h"
#include "host/report/screen.h"

/* For each list. */
struct branch_limits {
    double least_percent;
    u64 most_rows; /* 0 for all */
};

/* Both reorder the counts. */
void branches_print(const struct screen *screen, struct branch_counts *counts,
                    struct branch_limits limits);
void branches_print_json(FILE *out, struct branch_counts *counts, struct branch_limits limits);
