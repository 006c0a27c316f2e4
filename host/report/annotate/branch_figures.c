#include "host/report/annotate/branch_figures.h"

#include "host/elf/disassembly.h"
#include "host/trace/branches.h"
#include "host/trace/object_code.h"

static struct branch_figure *figure_for(struct branch_figures *figures, struct trace *trace,
                                        const struct object *object, u64 address)
{
    union map_value *slot = map_slot(&figures->by_address, address, object->id);

    if (!slot->pointer)
        slot->pointer = pool_alloc(&trace->pool, sizeof(struct branch_figure));
    return slot->pointer;
}

/* Each conditional branch inside a block was reached, and not taken. */
static void add_block(struct branch_figures *figures, struct trace *trace,
                      const struct branch_block *block)
{
    struct object *object = block->first->object;
    struct branch_figure *last = figure_for(figures, trace, object, block->last->address);
    struct bytes code = object_code_at(object, block->first->address);

    code.size = MIN(code.size, block->last->address - block->first->address);
    for (size_t at = 0; at < code.size;) {
        u64 address = block->first->address + at;
        struct instruction instruction =
            instruction_decode((struct bytes){code.data + at, code.size - at}, address);

        if (instruction.flow == FLOW_CONDITIONAL)
            figure_for(figures, trace, object, address)->reached += block->count;
        at += instruction.size;
    }
    last->reached += block->count;
    last->taken += block->count;
    last->timed += block->timed;
    last->cycles += block->cycles;
}

struct branch_figures branch_figures_of(struct trace *trace, const struct filter *filter,
                                        const struct trace_event *event)
{
    if (!event || !trace_has_branches(trace))
        return (struct branch_figures){0};

    struct branch_counts counts = branch_counts_of_samples(trace, filter, BIT(event->id));
    struct branch_figures figures = {.are_present = counts.total,
                                     .has_mispredictions =
                                         counts.total && knows_mispredictions(&counts),
                                     .has_cycles = counts.cycles};

    for (size_t i = 0; i < counts.blocks.count; i++)
        add_block(&figures, trace, &counts.blocks.items[i]);
    for (size_t i = 0; i < counts.edges.count; i++) {
        const struct edge *edge = &counts.edges.items[i];
        struct branch_figure *figure =
            figure_for(&figures, trace, edge->from->object, edge->from->address);

        figure->recorded += edge->count;
        figure->mispredicted += edge->mispredicted;
    }
    branch_counts_release(&counts);
    return figures;
}
