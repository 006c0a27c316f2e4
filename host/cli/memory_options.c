#include "host/cli/memory_options.h"

#include <inttypes.h>
#include <string.h>

#include "host/pack/functions.h"
#include "host/util/quantity.h"
#include "lib/pmu/pebs.h"
#include "lib/wire/ibs.h"

enum term {
    TERM_NO_HEAP,
    TERM_LATENCY,
};

static bool is_wanted, without_heap;
static u64 least_latency;

static void take_term(const struct option_use *use, char *text)
{
    static const char *const names[] = {"noheap", "ldlat", NULL};
    enum term term = (enum term)index_of_word(use, strsep(&text, "="), names);

    if (term == TERM_NO_HEAP && text)
        option_fail(use, "`noheap` takes no value");
    without_heap |= term == TERM_NO_HEAP;
    if (term == TERM_LATENCY &&
        (!text || !parse_number(text, &least_latency) || least_latency < PEBS_LEAST_LATENCY ||
         least_latency > PEBS_MOST_LATENCY))
        option_fail(use, "`ldlat` takes a number of cycles from %d to %d", PEBS_LEAST_LATENCY,
                    PEBS_MOST_LATENCY);
}

void take_mem(const struct option_use *use)
{
    char *list = xstrdup(use->value ? use->value : "");

    is_wanted = true;
    for (char *rest = list; rest && *rest;)
        take_term(use, strsep(&rest, ","));
    free(list);
}

bool mem_is_wanted(void)
{
    return is_wanted;
}

void mem_add_to_job(struct event_list *list, u64 period, struct job *job,
                    const struct machine *machine)
{
    char *loads = least_latency ? xprintf("mem-loads/ldlat=%" PRIu64 "/uP", least_latency)
                                : xstrdup("mem-loads/name=mem-loads/uP");

    events_parse(list, loads);
    events_parse(list, "mem-stores/name=mem-stores/uP");
    free(loads);

    struct counter_request_message *of_loads = &list->events.items[list->events.count - 2].request;
    struct counter_request_message *of_stores = &list->events.items[list->events.count - 1].request;

    of_loads->period = of_stores->period = period ?: usual_access_period(machine);
    of_stores->joins_previous = of_stores->is_optional = true;

    bake_message(&job->messages, &ibs_layout, &(struct ibs_message){.tracks_heap = !without_heap});
    if (!without_heap)
        job_add_heap_probes(job);
}
