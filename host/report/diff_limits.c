/* The totals of two traces, as limits.h takes them. */
#include <inttypes.h>

#include "host/report/caveats.h"
#include "host/report/diff.h"
#include "host/report/settings.h"
#include "host/util/log.h"
#include "host/util/text.h"

#define MOST_RISES_NAMED 5

struct reading diff_reading_of(const struct trace *trace, const struct source *source)
{
    struct reading reading = {
        .event = source->name, .is_time = source->weighs_time, .is_modelled = source->is_modelled};
    u64 rings = trace->pt_setup.control & (RTIT_CTL_USER | RTIT_CTL_OS);

    if (source_is_sampled(source) || !rings)
        return reading;
    /* A path counts what `stat` calls by these names. */
    reading.alias = source->name;
    if (rings == (RTIT_CTL_USER | RTIT_CTL_OS))
        reading.event = "instructions";
    else
        reading.event = rings == RTIT_CTL_USER ? "instructions:u" : "instructions:k";
    return reading;
}

const char *diff_phrase_for_loss(const struct diff_side *side)
{
    const struct trace_event *event = side->source.event;

    if (side->gaps)
        return "the path has gaps";
    if (!source_is_sampled(&side->source) && side->trace->pt_setup.mode != PT_MODE_STREAM)
        return "the path is only what a buffer held; record with --exact";
    if (side->source.parts ? trace_account(side->trace).lost : event && event_account(event).lost)
        return "samples were lost; record with --lossless";
    if (event && event->kind == EVENT_TIMER && event_misses_its_rate(side->trace, event))
        return "the rate of -F was not reached; lower it";
    return NULL;
}

static struct reading read_source(const struct diff *diff, const struct diff_side *shown,
                                  const struct source *source)
{
    struct reading reading = diff_reading_of(shown->trace, source);
    struct diff_side side = {.trace = shown->trace, .source = *source, .gaps = shown->gaps};
    struct cost total = tree_total(&shown->tree);

    if (strcmp(source->name, shown->source.name) != 0) {
        struct profile *profile = source_profile(source, shown->trace, diff->names->options);

        total = tree_total(&profile->tree);
        side.gaps = profile->gaps;
        profile_free(profile);
    }
    reading.count = (double)total.weight;
    reading.absence = diff_phrase_for_loss(&side);
    if (source_is_sampled(source) && !source->is_uneven && total.count)
        reading.step = reading.count / (double)total.count;
    return reading;
}

static const char *settings_of(struct trace *trace)
{
    const char *settings =
        pool_printf(&trace->pool, "%s%s%s%s", phrase_for_settings(trace),
                    trace->run.clear_environment ? " --clear-env" : "",
                    trace->run.deterministic ? " --deterministic" : "",
                    trace->pt_setup.control & RTIT_CTL_ADDR_CFGS ? " --filter" : "");

    return settings + strspn(settings, " ");
}

static struct measurement measure(const struct diff *diff, const struct diff_side *side,
                                  const struct filter *filter)
{
    struct trace *trace = side->trace;
    source_list sources = sources_of(trace, filter);
    struct measurement measurement = {
        .name = pool_text(&trace->pool, bytes_of_text(trace->path)),
        .flaw = phrase_for_flaw(trace),
        .conditions = {[CONDITION_MACHINE] = trace->machine,
                       [CONDITION_PROCESSOR] = phrase_for_processor(trace),
                       [CONDITION_PMU] = pmu_kind_names[trace->pmu],
                       [CONDITION_CPUS] =
                           pool_printf(&trace->pool, "%" PRIu64, trace->run.cpu_count),
                       [CONDITION_SETTINGS] = settings_of(trace)},
    };

    for (size_t i = 0; i < sources.count; i++)
        *array_push(&measurement.readings) = read_source(diff, side, &sources.items[i]);
    free(sources.items);
    return measurement;
}

struct judgement diff_judge(const struct diff *diff, const struct filter *filter,
                            const limit_list *limits)
{
    struct measurement old = measure(diff, &diff->old, filter);
    struct measurement new = measure(diff, &diff->new, filter);
    struct judgement judgement = limits_judge(limits, &old, &new);

    free(old.readings.items);
    free(new.readings.items);
    return judgement;
}

void diff_tell_of_rises(const struct diff *diff)
{
    struct diff by_weight = *diff;
    size_t named = 0;

    by_weight.absolute = true;

    change_list changes = diff_changes(&by_weight, false);

    for (size_t i = 0; i < changes.count && named < MOST_RISES_NAMED; i++) {
        const struct change *change = &changes.items[i];

        if (change->new.weight <= change->old.weight)
            continue;
        log_note("%+8.3f%%  %s from %s: %s -> %s %s%s", change->new_share - change->old_share,
                 diff_reading_of(diff->new.trace, &diff->new.source).event, change->label->name,
                 grouped(change->old.count).text, grouped(change->new.count).text,
                 diff->new.source.unit, change->is_within_noise ? ", within noise" : "");
        named++;
    }
    free(changes.items);
}
