#include "host/report/settings.h"

#include <inttypes.h>
#include <string.h>

#include "host/util/log.h"
#include "lib/wire/power.h"

#define MHZ_PER_GHZ   1000
#define ALIKE_PERCENT 95

static u64 statistic(const struct trace *trace, const char *key)
{
    const struct trace_note *note = trace_statistic(trace, key);

    return note ? note->value : 0;
}

static const char *speed_option(struct trace *trace)
{
    switch (statistic(trace, KEY_SPEED)) {
    case SPEED_BASE:
        return "--cpu-freq base";
    case SPEED_MAX:
        return "--cpu-freq max";
    case SPEED_FIXED:
        return pool_printf(&trace->pool, "--cpu-freq %" PRIu64, statistic(trace, KEY_SPEED_MHZ));
    default:
        return "";
    }
}

static const char *prefetcher_option(struct trace *trace)
{
    u64 on = statistic(trace, KEY_PREFETCHERS_ON), off = statistic(trace, KEY_PREFETCHERS_OFF);
    const char *list = "";

    if (!on)
        return off ? "--prefetchers off" : "";
    if (!off)
        return "--prefetchers on";
    for (size_t i = 0; i < PREFETCHER_COUNT; i++) {
        if (on & BIT(i))
            list = pool_printf(&trace->pool, "%s%s%s", list, *list ? "," : "", prefetcher_names[i]);
    }
    return pool_printf(&trace->pool, "--prefetchers %s", list);
}

const char *phrase_for_settings(struct trace *trace)
{
    const char *speed = speed_option(trace), *prefetchers = prefetcher_option(trace);

    return pool_printf(&trace->pool, "%s%s%s", speed, *speed && *prefetchers ? " " : "",
                       prefetchers);
}

const char *phrase_for_clock(struct trace *trace)
{
    u64 mhz = statistic(trace, "effective_mhz");

    if (!mhz)
        return NULL;
    return pool_printf(&trace->pool, "%.3f GHz%s", (double)mhz / MHZ_PER_GHZ,
                       trace_is_emulated(trace) ? " (modelled)" : "");
}

/* An emulator is as fast at one modelled clock as at another. */
static bool clocks_differ(const struct trace *old, const struct trace *new)
{
    u64 one = statistic(old, "effective_mhz"), other = statistic(new, "effective_mhz");

    return one && other && !trace_is_emulated(old) && !trace_is_emulated(new) &&
           MIN(one, other) * 100 < MAX(one, other) * ALIKE_PERCENT;
}

void warn_of_different_settings(struct trace *old, struct trace *new)
{
    static const char none[] = "the firmware's settings";
    const char *before = phrase_for_settings(old), *after = phrase_for_settings(new);

    if (strcmp(before, after) != 0)
        log_warning("the runs differ in their settings: %s had %s, and %s had %s", old->path,
                    *before ? before : none, new->path, *after ? after : none);
    else if (clocks_differ(old, new))
        log_warning("the runs differ in their clocks: %s ran at %s, and %s at %s; --cpu-freq base "
                    "holds it still",
                    old->path, phrase_for_clock(old), new->path, phrase_for_clock(new));
}
