#include "host/report/limits.h"

#include <math.h>

#include "host/report/filter.h"
#include "host/report/processes.h"
#include "host/util/log.h"
#include "host/util/quantity.h"
#include "host/util/text.h"

#define LEAST_PLAIN_CHANGE 0.001 /* percent */
#define LEAST_ROUNDED      1000  /* a smaller mean keeps its fraction */

const char *const condition_keys[CONDITION_COUNT] = {"machine", "processor", "pmu", "cpus",
                                                     "settings"};

struct judging {
    const limit_list *limits;
    const struct measurement *old, *new;
    struct judgement *judgement;
};

static const char *phrase_for_first_crash(struct trace *trace)
{
    process_list crashed = processes_that_crashed(trace);
    const char *phrase = crashed.count ? phrase_for_crash(trace, crashed.items[0]) : NULL;

    free(crashed.items);
    return phrase;
}

const char *phrase_for_flaw(struct trace *trace)
{
    const char *gaps = phrase_for_incomplete(trace);

    if (gaps)
        return gaps;
    if (!trace->has_exit || trace->exit.cause != CAUSE_EXITED || trace->exit.code)
        return pool_printf(&trace->pool, "the program %s", phrase_for_exit(trace));
    return trace->has_panic ? "the kernel panicked" : phrase_for_first_crash(trace);
}

static bool limit_names(const struct limit *limit, const struct reading *reading)
{
    return limit->event && (event_name_matches(reading->event, limit->event) ||
                            (reading->alias && !strcmp(reading->alias, limit->event)));
}

const struct limit *limit_for(const limit_list *limits, const struct reading *reading)
{
    const struct limit *named = NULL, *general = NULL;

    for (size_t i = 0; i < limits->count; i++) {
        const struct limit *limit = &limits->items[i];

        if (limit_names(limit, reading) && (!named || limit->percent < named->percent))
            named = limit;
        if (!limit->event && (!general || limit->percent < general->percent))
            general = limit;
    }
    return named ?: general;
}

PRINTF_LIKE(2, 3) static void add_error(struct judgement *judgement, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    *array_push(&judgement->errors) = pool_vprintf(&judgement->pool, format, values);
    va_end(values);
}

static void check_runs(const struct judging *judging)
{
    const struct measurement *old = judging->old, *new = judging->new;

    if (old->flaw)
        add_error(judging->judgement, "%s cannot be compared: %s", old->name, old->flaw);
    if (new->flaw)
        add_error(judging->judgement, "%s cannot be compared: %s", new->name, new->flaw);
    for (size_t i = 0; i < CONDITION_COUNT && !judging->judgement->errors.count; i++) {
        const char *before = old->conditions[i], *after = new->conditions[i];

        if (strcmp(before, after) != 0)
            add_error(judging->judgement,
                      "the runs differ in their %s: %s had %s, and %s had %s; measure both alike",
                      condition_keys[i], old->name, *before ? before : "none", new->name,
                      *after ? after : "none");
    }
}

static void check_limit_applies(const struct judging *judging, const struct limit *limit)
{
    const struct measurement *new = judging->new;
    const char *names = "";

    for (size_t i = 0; i < new->readings.count; i++) {
        const struct reading *reading = &new->readings.items[i];

        if (!limit->event || limit_names(limit, reading))
            return;
        if (!reading->region)
            names = pool_printf(&judging->judgement->pool, "%s%s%s", names, *names ? ", " : "",
                                reading->event);
    }
    add_error(judging->judgement, "--fail-above names %s, and %s has %s",
              pool_text(&judging->judgement->pool, bytes_of_text(limit->event ?: "every event")),
              new->name, *names ? names : "none");
}

static const struct reading *counterpart(const struct measurement *other,
                                         const struct reading *reading)
{
    for (size_t i = 0; i < other->readings.count; i++) {
        const struct reading *each = &other->readings.items[i];

        if (!strcmp(each->event, reading->event) && !each->region == !reading->region &&
            (!each->region || !strcmp(each->region, reading->region)))
            return each;
    }
    return NULL;
}

static const char *subject_of(struct pool *pool, const struct reading *reading)
{
    return pool_printf(pool, "%s%s%s%s", reading->event, reading->is_modelled ? " (modelled)" : "",
                       reading->region ? " in " : "", reading->region ?: "");
}

/* NULL if it has a count that a limit can be held against. */
static const char *reason_against(const struct reading *reading)
{
    if (!reading)
        return "it is missing";
    if (reading->region && reading->calls <= 0)
        return "the function was never called";
    if (reading->absence)
        return reading->absence;
    return reading->count > 0 ? NULL : "it counted nothing";
}

/* In whole millionths of a percent, so that a rise of just the limit passes. */
static bool is_past(const struct limit *limit, double old, double new)
{
    return limit && ((long double)new - old) * 1e8L > roundl(limit->percent * 1e6L) * old;
}

static void add_finding(struct judgement *judgement, struct finding finding)
{
    finding.is_past_limit = is_past(finding.limit, finding.old, finding.new);
    *array_push(&judgement->findings) = finding;
}

static void judge_pair(const struct judging *judging, const struct reading *old,
                       const struct reading *new, const struct reading *either)
{
    struct judgement *judgement = judging->judgement;
    const struct limit *limit = limit_for(judging->limits, either);
    const char *subject = subject_of(&judgement->pool, either);
    const char *reason = reason_against(new) ?: reason_against(old);

    if (limit && reason) {
        add_error(judgement, "%s cannot be held to its limit: in %s, %s", subject,
                  (reason_against(new) ? judging->new : judging->old)->name, reason);
        return;
    }
    if (!old || !new || old->absence || new->absence)
        return;
    if (limit && !is_past(limit, old->count, new->count) &&
        is_past(limit, old->count, old->count + MAX(old->step, new->step))) {
        add_error(judgement,
                  "%s cannot be held to its limit: one sample is more than %g%% of it; sample more "
                  "often, or record with --exact",
                  subject, limit->percent);
        return;
    }

    struct finding finding = {subject, old->count, new->count, new->is_time, limit, false};

    add_finding(judgement, finding);
    /* Fewer calls must not hide that each costs more. */
    if (old->calls != new->calls && old->calls > 0 && new->calls > 0) {
        finding.subject = pool_printf(&judgement->pool, "%s, for each call", subject);
        finding.old /= old->calls;
        finding.new /= new->calls;
        add_finding(judgement, finding);
    }
}

struct judgement limits_judge(const limit_list *limits, const struct measurement *old,
                              const struct measurement *new)
{
    struct judgement judgement = {0};
    const struct judging judging = {limits, old, new, &judgement};

    check_runs(&judging);
    for (size_t i = 0; i < limits->count && !judgement.errors.count; i++)
        check_limit_applies(&judging, &limits->items[i]);
    if (judgement.errors.count)
        return judgement;
    for (size_t i = 0; i < new->readings.count; i++) {
        const struct reading *reading = &new->readings.items[i];

        judge_pair(&judging, counterpart(old, reading), reading, reading);
    }
    for (size_t i = 0; i < old->readings.count; i++) {
        const struct reading *reading = &old->readings.items[i];

        if (!counterpart(new, reading))
            judge_pair(&judging, reading, NULL, reading);
    }
    return judgement;
}

void judgement_release(struct judgement *judgement)
{
    free(judgement->findings.items);
    free(judgement->errors.items);
    pool_release(&judgement->pool);
}

int judgement_status(const struct judgement *judgement)
{
    if (judgement->errors.count)
        return EXIT_FAILED;
    for (size_t i = 0; i < judgement->findings.count; i++) {
        if (judgement->findings.items[i].is_past_limit)
            return EXIT_PAST_LIMIT;
    }
    return 0;
}

const char *phrase_for_amount(struct pool *pool, double amount, bool is_time)
{
    u64 whole = (u64)fmin(round(amount), (double)INT64_MAX);

    if (!is_time && amount < LEAST_ROUNDED && amount != round(amount))
        return pool_printf(pool, "%.2f", amount);
    return pool_printf(pool, "%s", is_time ? format_duration(whole).text : grouped(whole).text);
}

const char *phrase_for_change(struct pool *pool, double old, double new)
{
    if (old == new)
        return "+0.000%";
    if (old <= 0)
        return "new";

    double change = 100 * (new - old) / old;

    return pool_printf(pool, "%+.*f%%",
                       fabs(change) < LEAST_PLAIN_CHANGE ? (int)ceil(-log10(fabs(change))) : 3,
                       change);
}

const char *phrase_for_outcome(struct pool *pool, const struct finding *finding)
{
    if (!finding->limit)
        return "no limit";
    return pool_printf(pool, "%s the limit of %g%%", finding->is_past_limit ? "PAST" : "within",
                       finding->limit->percent);
}

void judgement_tell(struct judgement *judgement)
{
    struct pool *pool = &judgement->pool;

    for (size_t i = 0; i < judgement->findings.count; i++) {
        const struct finding *finding = &judgement->findings.items[i];

        log_note("%9s  %s: %s -> %s, %s", phrase_for_change(pool, finding->old, finding->new),
                 finding->subject, phrase_for_amount(pool, finding->old, finding->is_time),
                 phrase_for_amount(pool, finding->new, finding->is_time),
                 phrase_for_outcome(pool, finding));
    }
    for (size_t i = 0; i < judgement->errors.count; i++)
        log_note("%s", judgement->errors.items[i]);
}
