#include "host/report/ipc.h"

#include <string.h>

#include "host/util/sort.h"

/* With fewer, the ratio is mostly that of whatever ran before. */
#define LEAST_SAMPLES 5

static int compare_labels(const struct label *one, const struct label *other)
{
    return strcmp(one->name ?: "", other->name ?: "")
               ?: strcmp(one->detail ?: "", other->detail ?: "")
                      ?: order_of(one->is_inlined, other->is_inlined);
}

/* Two profiles number their labels differently, so their rows meet by name. */
struct named_cost {
    const struct label *group, *label;
    u64 weight;
};

static int by_name(const void *first, const void *second)
{
    const struct named_cost *one = first, *other = second;

    return compare_labels(one->group, other->group) ?: compare_labels(one->label, other->label);
}

static struct named_cost named(const struct profile *profile, const struct row *row)
{
    return (struct named_cost){&profile->labels.items[row->group],
                               &profile->labels.items[row->label], row->self.weight};
}

static bool find_partner(struct trace *trace, const struct trace_event *event,
                         struct source *partner)
{
    source_list sources = sources_of(trace, &(struct filter){0});
    bool found = false;

    for (size_t i = 0; i < sources.count && !found; i++) {
        const struct trace_event *other = sources.items[i].event;

        *partner = sources.items[i];
        found = other && other->ipc_group == event->ipc_group &&
                other->counts_cycles != event->counts_cycles;
    }
    free(sources.items);
    return found;
}

void ipc_add_to_rows(struct section *section)
{
    const struct profile *own = section->profile;
    const struct trace_event *event = section->source.event;
    struct source partner;

    if (!section->rows.count || !event || !event->ipc_group ||
        !find_partner(own->trace, event, &partner))
        return;

    struct profile *other = source_profile(&partner, own->trace, own->options);
    row_list rows = rows_of(other, &other->tree);
    ARRAY(struct named_cost) costs = {0};

    for (size_t i = 0; i < rows.count; i++)
        *array_push(&costs) = named(other, &rows.items[i]);
    array_sort(&costs, by_name);
    for (size_t i = 0; i < section->rows.count && costs.count; i++) {
        struct row *row = &section->rows.items[i];
        struct named_cost key = named(own, row);
        const struct named_cost *twin =
            bsearch(&key, costs.items, costs.count, sizeof(key), by_name);

        if (twin && twin->weight && key.weight && row->self.count >= LEAST_SAMPLES)
            row->ipc = event->counts_cycles ? (double)twin->weight / (double)key.weight
                                            : (double)key.weight / (double)twin->weight;
    }
    free(costs.items);
    free(rows.items);
    profile_free(other);
}
