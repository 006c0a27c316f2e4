/* Where the pipeline's slots went, for `stat` and for a trace. */
#pragma once

#include <stdio.h>

#include "host/events/topdown.h"
#include "host/trace/trace.h"
#include "host/util/json.h"
#include "lib/wire/counters.h"

/* What the kernel counts on one kind of core. A design of TOPDOWN_NONE marks an unused one. */
struct topdown_set {
    enum topdown_design design;
    u64 cores, rings;
    size_t first_column, count;
    u8 inputs[INPUT_COUNT];
};

struct topdown {
    struct topdown_set sets[CORE_KIND_COUNT];
    bool is_modelled;
};

/* For each frame of a run. */
void topdown_take_frame(struct topdown *topdown, const struct frame *frame);

/* `tally` has a count for each column, or NAN; with any of the set's missing, there are no slots.
 */
struct topdown_shares topdown_shares_in(const struct topdown_set *set, const double *tally);

/* A table and a verdict for each kind of core that ran. `label` says whose they are, or is NULL. */
void topdown_print(FILE *out, const struct topdown *topdown, const double *tally,
                   const char *label);

/* The same under the key "topdown". */
void topdown_put_json(struct json *json, const struct topdown *topdown, const double *tally);

/* As in `stat -x`: "topdown-retiring", or "cpu_atom/topdown-retiring/u". The caller frees it. */
char *topdown_event_name(const struct topdown_set *set, enum slot_use use);

/* Fills `tally` with the sum of the CPUs'. False if the run had no --topdown. */
bool topdown_of_trace(struct trace *trace, struct topdown *topdown, double tally[TALLY_COLUMNS]);

/* These write nothing unless it had. */
bool topdown_print_trace(FILE *out, struct trace *trace);
void topdown_to_json(struct json *json, struct trace *trace);
