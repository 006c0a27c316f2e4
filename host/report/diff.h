/* Two profiles side by side. Functions are matched by name, so a rebuilt program compares. */
#pragma once

#include "host/report/mem/comparison.h"
#include "host/report/screen.h"
#include "host/report/sources.h"
#include "host/report/views.h"

struct diff_side {
    struct trace *trace;
    struct source source;
    struct tree tree; /* both sides' trees have the same nodes under the same numbers */
};

struct diff {
    struct diff_side old, new;
    struct profile *names; /* holds the labels of both trees */
    bool absolute;         /* changes are in weight, as a share of the old total; else in shares */
    struct mem_comparison *memory; /* or NULL */
};

struct diff diff_make(struct trace *old, struct trace *new, const struct profile_options *options);
void diff_release(struct diff *diff);

/* A side's cost as the percentage that is compared. */
double diff_share(const struct diff *diff, const struct diff_side *side, struct cost cost);

/* Largest change first: in self cost, or with `by_total` in total cost. */
void diff_print(const struct screen *screen, const struct diff *diff, bool by_total);
void diff_print_json(FILE *out, const struct diff *diff, bool by_total);
