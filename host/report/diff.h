/* Two profiles side by side. Functions are matched by name, so a rebuilt program compares. */
#pragma once

#include "host/report/limits.h"
#include "host/report/mem/comparison.h"
#include "host/report/screen.h"
#include "host/report/sources.h"
#include "host/report/views.h"

struct diff_side {
    struct trace *trace;
    struct source source;
    struct tree tree; /* both sides' trees have the same nodes under the same numbers */
    u64 gaps;         /* as in its profile */
};

struct diff {
    struct diff_side old, new;
    struct profile *names; /* holds the labels of both trees */
    bool absolute;         /* changes are in weight, as a share of the old total; else in shares */
    bool shows_all;        /* also the rows that did not move */
    struct mem_comparison *memory; /* or NULL */
};

struct change {
    const struct label *label;
    u32 rank;
    struct cost old, new;
    double old_share, new_share;
    bool has_moved; /* by its own cost, whatever became of its share */
    bool is_within_noise;
};

typedef ARRAY(struct change) change_list;

struct diff diff_make(struct trace *old, struct trace *new, const struct profile_options *options);
void diff_release(struct diff *diff);

/* A side's cost as the percentage that is compared. */
double diff_share(const struct diff *diff, const struct diff_side *side, struct cost cost);

bool diff_is_sampled(const struct diff *diff);
bool diff_total_is_within_noise(const struct diff *diff);

/* Largest first: in self cost, or with `by_total` in total cost. The caller frees the items. */
change_list diff_changes(const struct diff *diff, bool by_total);

/* Holds the totals of the events that `filter` names, or of all, to their limits. */
struct judgement diff_judge(const struct diff *diff, const struct filter *filter,
                            const limit_list *limits);

/* The name by which a limit knows this source. */
struct reading diff_reading_of(const struct trace *trace, const struct source *source);

/* On stderr, the few rows whose own cost rose most. */
void diff_tell_of_rises(const struct diff *diff);

void diff_print(const struct screen *screen, const struct diff *diff, bool by_total);
void diff_print_json(FILE *out, const struct diff *diff, bool by_total);

/* `judgement` is empty where there are no limits. */
void diff_print_markdown(FILE *out, const struct diff *diff, bool by_total,
                         struct judgement *judgement);

/* "+1.100%: 1,000 -> 1,011 instructions". The new trace owns it. */
const char *phrase_for_total(const struct diff *diff);

/* "+11,000" */
const char *phrase_for_difference(struct pool *pool, u64 old, u64 new);

/* Why the side's total is less than what ran; NULL if it is not. Its trace owns it. */
const char *diff_phrase_for_loss(const struct diff_side *side);
