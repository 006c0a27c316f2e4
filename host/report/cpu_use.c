#include "host/report/cpu_use.h"

#include <math.h>

#include "host/report/info.h"
#include "host/trace/waits.h"
#include "host/util/text.h"

/* A shorter run is mostly the loading of its program. */
#define SHORTEST_RUN_NS (200 * NS_PER_MS)

/* Threads that hand work to and fro queue only for a moment, and more CPUs would not speed them. */
#define SHORTEST_QUEUEING_NS (200 * NS_PER_US)

/* Each is a mean over the run. */
struct cpu_use {
    double running, queued; /* threads */
    u64 queueing_ns;        /* for each context switch */
};

static const char *phrase_for_idleness(struct trace *trace, const struct cpu_use *use)
{
    u64 cpus = trace->run.cpu_count;
    const char *who = cpus == 1 ? "the CPU was"
                                : pool_printf(&trace->pool, "the %s CPUs were", grouped(cpus).text);

    return pool_printf(
        &trace->pool, "%s idle for %.0f%% of the run; %s what the threads waited for", who,
        floor(100 - 100 * use->running / (double)cpus),
        trace_has_waits(trace) ? "`report --waits` ranks" : "`record --off-cpu` shows");
}

static const char *phrase_for_crowding(struct trace *trace, const struct cpu_use *use)
{
    double wanted = use->running + use->queued;
    u64 cpus = trace->run.cpu_count;

    return pool_printf(
        &trace->pool,
        "threads outnumbered the CPUs: on average %.1f could run, on %s; --cpus %.0f "
        "would help",
        wanted, grouped(cpus).text, fmin(fmax(round(wanted), (double)cpus + 1), MAX_CPUS - 1));
}

const char *phrase_for_cpu_use(struct trace *trace)
{
    const struct trace_note *busy = trace_statistic(trace, "busy_time_ns");
    const struct trace_note *queued = trace_statistic(trace, "queued_time_ns");
    const struct trace_note *switches = trace_statistic(trace, "context_switches");
    double duration = (double)run_duration_ns(trace), cpus = (double)trace->run.cpu_count;

    if (!busy || !queued || !switches || !cpus || duration < SHORTEST_RUN_NS)
        return NULL;

    struct cpu_use use = {(double)busy->value / duration, (double)queued->value / duration,
                          queued->value / MAX(switches->value, 1)};
    if (use.running < cpus / 2)
        return phrase_for_idleness(trace, &use);
    if (use.queued >= cpus / 2 && use.queueing_ns >= SHORTEST_QUEUEING_NS)
        return phrase_for_crowding(trace, &use);
    return NULL;
}

void print_cpu_use(const struct screen *screen, struct trace *trace)
{
    const char *phrase = phrase_for_cpu_use(trace);

    if (phrase)
        print_fact(screen, &(struct fact){"CPU use", phrase});
}
