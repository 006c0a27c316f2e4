#include "host/report/annotate/subjects.h"

#include "host/trace/function_search.h"
#include "host/trace/object_code.h"
#include "host/trace/objects.h"
#include "lib/string.h"

struct collection {
    subject_list subjects;
    struct map numbers, spans_seen;
};

static struct subject *add_span(struct collection *collection, struct object *object, u64 address)
{
    const struct function *function = object_function(object, address);
    union map_value *slot = map_slot(&collection->numbers, function->id, 0);
    struct symbol range = object_range_around(object, address);

    if (!slot->number) {
        array_push(&collection->subjects)->function = function;
        slot->number = collection->subjects.count;
    }

    struct subject *subject = &collection->subjects.items[slot->number - 1];
    if (!map_slot(&collection->spans_seen, range.start, object->id)->number++)
        *array_push(&subject->spans) = (struct code_span){range.start, range.size, object};
    return subject;
}

static int compare_subjects(const void *first, const void *second)
{
    const struct subject *one = first, *other = second;

    return order_of(other->cost.weight, one->cost.weight)
               ?: strcmp(one->function->name, other->function->name)
                      ?: order_of(one->function->id, other->function->id);
}

static subject_list finish(struct collection *collection)
{
    for (size_t i = 0; i < collection->subjects.count; i++)
        ranges_sort(&collection->subjects.items[i].spans);
    array_sort(&collection->subjects, compare_subjects);
    free(collection->numbers.entries);
    free(collection->spans_seen.entries);
    return collection->subjects;
}

subject_list subjects_counted(const struct figures *figures)
{
    struct collection collection = {0};

    for (size_t i = 0; i < figures->all.count; i++) {
        const struct figure *figure = &figures->all.items[i];

        cost_add(&add_span(&collection, figure->object, figure->address)->cost, figure->cost);
    }
    return finish(&collection);
}

bool subject_holds(const struct subject *subject, const struct source_line *lines, size_t depth)
{
    for (size_t i = 0; subject->inlined && i + 1 < depth; i++) {
        if (name_search_takes(subject->inlined, lines[i].inlined))
            return true;
    }
    return !subject->inlined;
}

/* PT has no stacks with inlined frames, so only its figures lead to these names. */
static void offer_inlined(const struct figures *figures, struct name_search *search)
{
    struct source_line lines[MAX_INLINE_DEPTH];
    struct map offered = {0};

    for (size_t i = 0; i < figures->all.count; i++) {
        const struct figure *figure = &figures->all.items[i];
        size_t depth = object_lines_at(figure->object, figure->address, lines);

        for (size_t j = 0; j + 1 < depth; j++) {
            if (!map_slot(&offered, (uintptr_t)lines[j].inlined, 0)->number++)
                name_search_offer(search, lines[j].inlined);
        }
    }
    free(offered.entries);
}

static void add_if_taken(struct collection *collection, const struct figure *figure,
                         const struct name_search *search)
{
    struct source_line lines[MAX_INLINE_DEPTH];
    struct subject part = {.inlined = search};

    if (name_search_takes(search, object_function(figure->object, figure->address)->name))
        part.inlined = NULL;
    else if (!subject_holds(&part, lines, object_lines_at(figure->object, figure->address, lines)))
        return;

    struct subject *subject = add_span(collection, figure->object, figure->address);
    subject->inlined = part.inlined;
    cost_add(&subject->cost, figure->cost);
}

static bool is_in_chosen_file(const struct figures *figures, struct object *object, u64 address)
{
    struct filter files = {.files = figures->filter->files};
    const struct place *place = files.files.count ? object_place(object, address) : NULL;

    return !place ||
           filter_accepts(&files, figures->trace,
                          &(struct trace_sample){.stack = {.depth = 1, .places = &place}});
}

static void add_idle(struct collection *collection, const struct figures *figures,
                     const struct name_search *search)
{
    const struct objects *set = figures->trace->objects;

    for (size_t i = 0; i < set->all.count; i++) {
        struct object *object = set->all.items[i];
        const symbol_table *symbols = &object->tables.functions;

        for (size_t j = 0; j < symbols->count; j++) {
            u64 start = symbols->items[j].start;

            if (name_search_takes(search, object_function(object, start)->name) &&
                is_in_chosen_file(figures, object, start))
                add_span(collection, object, start);
        }
    }
}

subject_list subjects_named(const struct figures *figures, struct name_search *search,
                            bool with_idle)
{
    struct collection collection = {0};

    trace_search_functions(figures->trace, search);
    offer_inlined(figures, search);
    for (size_t i = 0; i < figures->all.count; i++)
        add_if_taken(&collection, &figures->all.items[i], search);
    if (with_idle || !collection.subjects.count)
        add_idle(&collection, figures, search);
    return finish(&collection);
}

void subjects_release(subject_list *subjects)
{
    for (size_t i = 0; i < subjects->count; i++)
        free(subjects->items[i].spans.items);
    free(subjects->items);
}
