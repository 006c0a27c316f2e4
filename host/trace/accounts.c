#include "host/trace/accounts.h"

#include <string.h>

#include "host/trace/samples.h"

struct tallying {
    const struct trace *trace;
    struct stack_tally tally;
};

struct account event_account(const struct trace_event *event)
{
    const struct totals_message *totals = &event->totals;
    struct account account = {
        .taken = totals->taken,
        .delivered = event->delivered,
        .filtered = totals->filtered,
        .lost_in_ring = totals->lost,
    };

    /* In a trace that was cut, samples may have arrived after the last totals. */
    if (event->delivered > totals->sent)
        account.taken += event->delivered - totals->sent;
    else
        account.lost_on_link = totals->sent - event->delivered;
    account.lost = account.lost_in_ring + account.lost_on_link;
    return account;
}

struct account trace_account(const struct trace *trace)
{
    struct account sum = {0};

    for (size_t i = 0; i < MAX_EVENTS; i++) {
        if (!event_is_profile(&trace->events[i]))
            continue;

        struct account account = event_account(&trace->events[i]);
        sum.taken += account.taken;
        sum.delivered += account.delivered;
        sum.filtered += account.filtered;
        sum.lost += account.lost;
        sum.lost_in_ring += account.lost_in_ring;
        sum.lost_on_link += account.lost_on_link;
    }
    return sum;
}

static void tally_sample(void *context, const struct trace_sample *sample)
{
    struct tallying *tallying = context;

    if (event_is_profile(&tallying->trace->events[sample->event])) {
        tallying->tally.count++;
        tallying->tally.by_end[sample->stack.end]++;
    }
}

struct stack_tally trace_tally_stacks(struct trace *trace)
{
    struct tallying tallying = {.trace = trace};

    trace_each_sample(trace, tally_sample, &tallying);
    return tallying.tally;
}

bool event_name_is_modelled(const struct trace *trace, const char *name)
{
    static const char *const exact[] = {
        "instructions", "branches",        "branch-instructions", "mem-loads",  "mem-stores",
        "cpu-clock",    "L1-dcache-loads", "L1-dcache-stores",    "dTLB-loads",
    };
    const char *slash = strchr(name, '/');

    if (strstr(name, "ldlat="))
        return trace->pmu == PMU_EMULATED;
    if (slash && !strncmp(name, "cpu", strlen("cpu"))) /* as in cpu_core/instructions/u */
        name = slash + 1;

    size_t length = strcspn(name, ":/,");

    for (size_t i = 0; i < ARRAY_SIZE(exact); i++) {
        if (strlen(exact[i]) == length && !memcmp(name, exact[i], length))
            return false;
    }
    return trace->pmu == PMU_EMULATED;
}

bool event_is_modelled(const struct trace *trace, const struct trace_event *event)
{
    bool is_of_pmu = event->kind == EVENT_COUNTER || event->kind == EVENT_IBS_OP ||
                     event->kind == EVENT_IBS_FETCH;

    return is_of_pmu && event_name_is_modelled(trace, event->name);
}

const char *event_label(struct trace *trace, const struct trace_event *event)
{
    return event_is_modelled(trace, event) ? pool_printf(&trace->pool, "%s (modelled)", event->name)
                                           : event->name;
}
