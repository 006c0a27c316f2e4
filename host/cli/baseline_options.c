#include "host/cli/baseline_options.h"

#include <string.h>
#include <sys/stat.h>

#include "host/cli/limit_options.h"
#include "host/report/baseline.h"
#include "host/report/filter.h"
#include "host/util/log.h"

#define LARGEST_BASELINE (256 * MIB)
#define HOW_TO_MAKE      "make one with `baretrace stat --json -o FILE`"

static const char *path;
static struct measurement baseline;
static struct pool pool;

static void check_options(void)
{
    if (!path)
        option_reject("fail-above", "without --baseline");
}

static const struct option_spec specs[] = {
    {"baseline", 0, "FILE", "compare with these counts, from `stat --json -o FILE`", take_text,
     .target = &path},
    FAIL_ABOVE_OPTION,
    {0},
};

const struct option_group baseline_options = {"Comparing", specs, check_options};

char *settings_given(void)
{
    static const char *const names[] = {"all-cpus",      "clear-env",     "cpu-freq", "delay",
                                        "deterministic", "huge-pages",    "numa",     "prefault",
                                        "prefetchers",   "start-disabled"};
    char *settings = xstrdup("");

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        for (size_t at = 0; option_given_at(at); at++) {
            const struct option_use *use = option_given_at(at);
            char *earlier = settings;

            if (strcmp(use->spec->name, names[i]) != 0)
                continue;
            settings = xprintf("%s%s--%s%s%s", earlier, *earlier ? " " : "", names[i],
                               use->value ? " " : "", use->value ?: "");
            free(earlier);
        }
    }
    return settings;
}

/* It may be a pipe, as from <(git show main:counts.json). */
static void read_baseline(void)
{
    FILE *file = fopen(path, "re");
    struct buffer content = {0};
    u8 block[4 * KIB];

    while (file && !feof(file) && !ferror(file) && content.size < LARGEST_BASELINE)
        buffer_append(&content, block, fread(block, 1, sizeof(block), file));
    if (!file || ferror(file))
        fail("cannot read the baseline %s: %m; " HOW_TO_MAKE, path);
    fclose(file);

    const char *problem = baseline_parse(bytes_of_buffer(&content), &pool, &baseline);

    if (problem)
        fail("%s is no baseline: %s; " HOW_TO_MAKE, path, problem);
    if (baseline.flaw)
        fail("%s is the baseline of a run that failed: %s", path, baseline.flaw);
    baseline.name = pool_text(&pool, bytes_of_text(path));
    free(content.data);
}

/* The next run would be held against this one, and slow growth would never fail. */
static void refuse_to_replace_baseline(const char *output)
{
    struct stat read, written;

    if (output && !stat(path, &read) && !stat(output, &written) && read.st_dev == written.st_dev &&
        read.st_ino == written.st_ino)
        fail("-o %s would replace the baseline; write to another file", output);
}

static void check_limit(const struct limit *limit, const struct event_list *list)
{
    struct suggestion suggestion = {.typed = limit->event};

    for_each_event(event, list) {
        if (event_name_matches(event->name, limit->event))
            return;
        suggestion_offer(&suggestion, event->name);
    }
    if (suggestion.best)
        fail("--fail-above names %s, which is not counted; did you mean %s?", limit->event,
             suggestion.best);
    fail("--fail-above names %s, which is not counted; add it with -e", limit->event);
}

/* Of the default events, the time never repeats and the switches are most often 0. */
static void keep_limits_to_counters(const struct event_list *list)
{
    limit_list named = {0};

    for_each_event(event, list) {
        const struct limit *limit = limit_for(&limits, &(struct reading){.event = event->name});

        if (limit && (limit->event || event_needs_counter(event)))
            *array_push(&named) = (struct limit){event->name, limit->percent};
    }
    if (limits.count && !named.count)
        fail("--fail-above has no event to hold to its limit; name one with -e");
    free(limits.items);
    limits = named;
}

void baseline_prepare(const struct event_list *list, bool has_default_events, const char *output)
{
    if (!path)
        return;
    refuse_to_replace_baseline(output);
    read_baseline();
    for (size_t i = 0; i < limits.count; i++) {
        if (limits.items[i].event)
            check_limit(&limits.items[i], list);
    }
    if (has_default_events)
        keep_limits_to_counters(list);
}

/* By way of its JSON, so that both sides are read alike. */
static struct measurement measure(const struct counts *counts, int status)
{
    struct measurement measurement = {.name = "this run"};
    char *settings = settings_given(), *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    if (!out)
        fail("out of memory");
    counts_print_json(out, counts, settings, status);
    fclose(out);

    const char *problem = baseline_parse((struct bytes){(u8 *)text, size}, &pool, &measurement);

    measurement.flaw = measurement.flaw ?: problem;
    free(settings);
    free(text);
    return measurement;
}

static int compare(const struct counts *counts, int status)
{
    struct measurement now = measure(counts, status);
    struct judgement judgement = limits_judge(&limits, &baseline, &now);

    if (judgement.findings.count && strcmp(baseline.command, now.command) != 0)
        log_note("against %s, which is of another command, %s:", baseline.name, baseline.command);
    else if (judgement.findings.count)
        log_note("against %s:", baseline.name);
    judgement_tell(&judgement);
    status = judgement_status(&judgement);
    judgement_release(&judgement);
    free(now.readings.items);
    return status;
}

int baseline_judge(const struct counts *counts, int status)
{
    int outcome = EXIT_FAILED;

    if (!path)
        return status;
    if (counts->elapsed.count)
        outcome = compare(counts, status);
    else
        log_note("this run cannot be compared: %s", counts->flaw ?: "it has no counts");
    /* 123 always means a limit. */
    return status && status != EXIT_PAST_LIMIT ? status : outcome;
}
