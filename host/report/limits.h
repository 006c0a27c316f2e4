/*
 * --fail-above, for `stat` and `diff`: two measurements, and how far each total may rise. Whatever
 * keeps a limit from being judged is an error, so that nothing passes by accident.
 */
#pragma once

#include "host/report/phrases.h"

struct limit {
    const char *event; /* NULL for every event that has no limit of its own */
    double percent;
};

typedef ARRAY(struct limit) limit_list;

/* The total of one event. */
struct reading {
    const char *region; /* NULL for the whole run */
    const char *event;
    const char *alias;   /* another name that a limit may give it; or NULL */
    const char *absence; /* why there is no count to trust; or NULL */
    double count;
    double calls; /* of a region */
    double step;  /* what one sample adds to it; 0 if it was counted */
    bool is_time, is_modelled;
};

/* What two runs must have in common. */
enum condition {
    CONDITION_MACHINE,
    CONDITION_PROCESSOR,
    CONDITION_PMU,
    CONDITION_CPUS,
    CONDITION_SETTINGS,
    CONDITION_COUNT,
};

/* As in JSON. */
extern const char *const condition_keys[CONDITION_COUNT];

/* All its text is safe to print. free(measurement.readings.items) releases it. */
struct measurement {
    const char *name; /* for messages */
    const char *command;
    const char *flaw; /* or NULL */
    const char *conditions[CONDITION_COUNT];
    ARRAY(struct reading) readings;
};

struct finding {
    const char *subject; /* "instructions:u in parse" */
    double old, new;
    bool is_time;
    const struct limit *limit; /* or NULL */
    bool is_past_limit;
};

struct judgement {
    ARRAY(struct finding) findings;
    sentences errors;
    struct pool pool;
};

/* Why the run may have done, or counted, less than all its work; NULL if it is sound. */
const char *phrase_for_flaw(struct trace *trace);

/* The tightest of those that name the event, or else of those that name none. May be NULL. */
const struct limit *limit_for(const limit_list *limits, const struct reading *reading);

/* `limits` must outlive the result. */
struct judgement limits_judge(const limit_list *limits, const struct measurement *old,
                              const struct measurement *new);
void judgement_release(struct judgement *judgement);

/* What the command exits with: 0, EXIT_PAST_LIMIT or EXIT_FAILED. */
int judgement_status(const struct judgement *judgement);

/* Each finding and each error, on stderr. */
void judgement_tell(struct judgement *judgement);

/* "1,011,000" or "1.5 ms" */
const char *phrase_for_amount(struct pool *pool, double amount, bool is_time);

/* "+1.100%", with more digits where those would hide a change. */
const char *phrase_for_change(struct pool *pool, double old, double new);

/* "within the limit of 1%" */
const char *phrase_for_outcome(struct pool *pool, const struct finding *finding);
