/* What `pull` makes of runs with a label: it follows the list of jobs, and gathers their counts. */
#pragma once

#include "host/cli/counts.h"
#include "host/util/grid.h"
#include "lib/wire/job_label.h"

/* A zeroed one has seen no run. */
struct campaign {
    struct job_label_message label; /* the last one, without its texts */
    bool run_has_label;
    char *name; /* of the job; NULL where there is no list */

    /* Of a job that counts. */
    struct event_list events;
    struct passes passes;
    struct counts counts;
    bool has_tally[MAX_CPUS];
    size_t tally_count;
    int status;

    struct grid table;
};

/* For each frame of a run. A label may come first, again, late or never. */
void campaign_take_frame(struct campaign *campaign, const struct trace *trace,
                         const struct frame *frame);
void campaign_end_run(struct campaign *campaign, struct trace *trace);

/* Whether the board has another run to come after the present one. */
bool campaign_goes_on(const struct campaign *campaign);

/* Says what is missing and prints the table; with a `path`, also there as CSV. Frees it all. */
void campaign_finish(struct campaign *campaign, const char *path);
