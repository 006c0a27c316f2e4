#include "host/report/annotate/figures.h"

#include "host/trace/object_code.h"
#include "host/trace/precise.h"

size_t figures_index(struct figures *figures, struct object *object, u64 address)
{
    union map_value *slot = map_slot(&figures->indexes, address, object->id);

    if (!slot->number) {
        *array_push(&figures->all) = (struct figure){.address = address, .object = object};
        slot->number = figures->all.count;
    }
    return slot->number - 1;
}

void loads_add(struct loads *sum, const struct loads *loads)
{
    sum->count += loads->count;
    sum->misses += loads->misses;
    sum->latency += loads->latency;
    for (size_t i = 0; i < DATA_SOURCE_COUNT; i++)
        sum->by_source[i] += loads->by_source[i];
}

static void add_load(struct figures *figures, struct figure *figure, const struct sampled_op *op)
{
    struct loads load = {.count = 1, .misses = op->latency != 0, .latency = op->latency};

    if (!figure->loads)
        figure->loads = pool_alloc(&figures->trace->pool, sizeof(*figure->loads));
    load.by_source[op->source] = 1;
    loads_add(figure->loads, &load);
    figures->knows_loads = true;
}

/* Where the interpreter's frames are hidden, a caller is the leaf, at the last byte of its call. */
static u64 instruction_of(struct figures *figures, const struct place *place)
{
    if (!figures->trace->python.hides_native || place->object->kind != OBJECT_FILE)
        return place->address;

    union map_value *start = map_slot(&figures->instructions, place->id, 0);
    if (!start->number)
        start->number = object_instruction_around(place->object, place->address);
    return start->number;
}

static void add_sample(struct figures *figures, const struct trace_sample *sample,
                       const struct place *place, struct cost cost)
{
    size_t index = figures_index(figures, place->object, instruction_of(figures, place));
    struct sampled_op op;

    cost_add(&figures->all.items[index].cost, cost);
    if (trace_sampled_op(figures->trace, sample, &op) && op.load)
        add_load(figures, &figures->all.items[index], &op);
}

/* A line of Python is never the leaf, so it is charged for the native code that it runs. */
static void add_leaf(void *context, const struct trace_sample *sample, u32 node, struct cost cost)
{
    struct figures *figures = context;
    const struct stack *stack = &sample->stack;
    size_t script = 0;

    (void)node;
    cost_add(&figures->total, cost);
    add_sample(figures, sample,
               stack->depth ? stack->places[0] : trace_unknown_place(figures->trace), cost);
    while (script < stack->depth && stack->places[script]->object->kind != OBJECT_SCRIPT)
        script++;
    if (script && script < stack->depth)
        add_sample(figures, sample, stack->places[script], cost);
}

static void gather_leaves(struct figures *figures)
{
    struct profile_options options = {.filter = *figures->filter, .key = KEY_OBJECT};
    struct profile *profile = profile_new(figures->trace, &options);

    profile->on_add = add_leaf;
    profile->on_add_context = figures;
    figures->source->feed(figures->source, profile);
    profile_free(profile);
}

static int compare_figures(const void *first, const void *second)
{
    const struct figure *one = first, *other = second;

    return order_of(one->object->id, other->object->id) ?: order_of(one->address, other->address);
}

void figures_gather(struct figures *figures)
{
    (figures->source->gather ?: gather_leaves)(figures);
    figures->records = branch_figures_of(figures->trace, figures->filter, figures->source->event);
    free(figures->indexes.entries);
    figures->indexes = (struct map){0};
    array_sort(&figures->all, compare_figures);
}

static const struct figure *if_in_object(const struct figures *figures, size_t index,
                                         const struct object *object)
{
    return index < figures->all.count && figures->all.items[index].object == object
               ? &figures->all.items[index]
               : NULL;
}

const struct figure *figures_from(const struct figures *figures, const struct object *object,
                                  u64 address)
{
    struct figure key = {.address = address, .object = (struct object *)object};
    size_t low = 0, high = figures->all.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (compare_figures(&figures->all.items[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return if_in_object(figures, low, object);
}

const struct figure *figures_after(const struct figures *figures, const struct figure *figure)
{
    return if_in_object(figures, (size_t)(figure - figures->all.items) + 1, figure->object);
}

void figures_release(struct figures *figures)
{
    free(figures->all.items);
    free(figures->instructions.entries);
    free(figures->records.by_address.entries);
}
