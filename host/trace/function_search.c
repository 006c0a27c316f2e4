#include "host/trace/function_search.h"

#include "host/trace/embed.h"
#include "host/trace/objects.h"
#include "host/trace/pt/chunks.h"

static void name_every_symbol(struct object *object)
{
    const symbol_table *symbols = &object_tables(object)->functions;

    for (size_t i = 0; i < symbols->count; i++)
        object_function(object, symbols->items[i].start);
}

void trace_search_functions(struct trace *trace, struct name_search *search)
{
    struct objects *set = trace->objects;

    if (!set->knows_every_function) {
        set->knows_every_function = true;
        trace_load_names(trace);
        for (size_t i = 0; i < set->all.count && trace_has_pt(trace); i++) {
            if (set->all.items[i]->origin != ORIGIN_UNTRIED)
                name_every_symbol(set->all.items[i]);
        }
    }
    for (size_t i = 0; i < set->functions.count; i++)
        name_search_offer(search, set->functions.items[i]->name);
}
