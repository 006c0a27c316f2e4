#include "host/report/filter.h"

#include <string.h>

#include "host/report/phrases.h"
#include "host/trace/function_search.h"
#include "host/util/log.h"

void filter_learn_functions(struct filter *filter, struct trace *trace)
{
    for (size_t i = 0; i < filter->functions.count; i++)
        trace_search_functions(trace, &filter->functions.items[i]);
}

void filter_warn_of_unknown_functions(struct filter *filter)
{
    for (size_t i = 0; i < filter->functions.count; i++) {
        struct name_search *search = &filter->functions.items[i];

        if (search->best == FIT_NONE)
            log_warning("--symbols %s: no sample is in such a function%s", search->typed,
                        name_search_hint(search));
    }
}

bool filter_is_set(const struct filter *filter)
{
    return filter->processes.count || filter->threads.count || filter->files.count ||
           filter->functions.count || filter->cpus.count || filter->from.given ||
           filter->until.given;
}

static bool is_listed(const name_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++) {
        if (!strcmp(list->items[i], name))
            return true;
    }
    return false;
}

static bool is_id_listed(const name_list *list, u64 id)
{
    for (size_t i = 0; i < list->count; i++) {
        char *end;

        if (strtoull(list->items[i], &end, 10) == id && !*end)
            return true;
    }
    return false;
}

bool filter_accepts_process(const struct filter *filter, const struct trace *trace, u64 thread,
                            u64 time)
{
    return !filter->processes.count ||
           is_id_listed(&filter->processes, trace_process_of(trace, thread)) ||
           is_listed(&filter->processes, trace_program_name(trace, thread, time));
}

static bool accepts_thread(const struct filter *filter, const struct trace *trace,
                           const struct trace_sample *sample)
{
    return is_id_listed(&filter->threads, sample->thread) ||
           is_listed(&filter->threads, trace_thread_name(trace, sample->thread, sample->time)) ||
           is_listed(&filter->threads, trace_thread_title(trace, sample->thread, sample->time));
}

static bool accepts_cpu(const struct filter *filter, u64 cpu)
{
    for (size_t i = 0; i < filter->cpus.count; i++) {
        if (cpu >= filter->cpus.items[i].first && cpu <= filter->cpus.items[i].last)
            return true;
    }
    return false;
}

static u64 bound_in_ns(const struct time_bound *bound, const struct trace *trace)
{
    if (!bound->is_share)
        return bound->value;
    return (u64)((unsigned __int128)run_duration_ns(trace) * bound->value / SHARE_OF_ALL);
}

struct time_window filter_window(const struct filter *filter, const struct trace *trace)
{
    bool is_open =
        !filter->until.given || (filter->until.is_share && filter->until.value == SHARE_OF_ALL);

    return (struct time_window){bound_in_ns(&filter->from, trace),
                                is_open ? UINT64_MAX : bound_in_ns(&filter->until, trace)};
}

/* The end is left out, so that ranges which meet share no sample. */
static bool accepts_time(const struct filter *filter, const struct trace *trace, u64 time)
{
    struct time_window window = filter_window(filter, trace);
    u64 ns = trace_ns(trace, time);

    return ns >= window.from && (ns < window.until || window.until == UINT64_MAX);
}

static bool accepts_file(const name_list *files, const struct place *leaf)
{
    const char *source = leaf->frames[0].file;

    return is_listed(files, leaf->object->name) || is_listed(files, leaf->object->path) ||
           (source && (is_listed(files, source) || is_listed(files, basename(source))));
}

static bool accepts_function(const search_list *functions, const struct place *leaf)
{
    for (size_t i = 0; i < leaf->depth; i++) {
        for (size_t j = 0; j < functions->count; j++) {
            if (name_search_takes(&functions->items[j], leaf->frames[i].function->name))
                return true;
        }
    }
    return false;
}

bool filter_accepts(const struct filter *filter, struct trace *trace,
                    const struct trace_sample *sample)
{
    if (!filter_is_set(filter))
        return true;

    const struct place *leaf =
        sample->stack.depth ? sample->stack.places[0] : trace_unknown_place(trace);
    return accepts_time(filter, trace, sample->time) &&
           (!filter->cpus.count || accepts_cpu(filter, sample->cpu)) &&
           filter_accepts_process(filter, trace, sample->thread, sample->time) &&
           (!filter->threads.count || accepts_thread(filter, trace, sample)) &&
           (!filter->files.count || accepts_file(&filter->files, leaf)) &&
           (!filter->functions.count || accepts_function(&filter->functions, leaf));
}

bool event_name_matches(const char *name, const char *wanted)
{
    size_t length = strlen(wanted);

    return !strncmp(name, wanted, length) && strchr(":/", name[length]);
}
