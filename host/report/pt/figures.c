/* Whole blocks are counted, and their counts go to their instructions once, at the end. */
#include "host/report/pt/figures.h"

#include "host/report/pt/filter.h"

#define ADDRESS_BITS 48

struct block {
    u64 runs;
    size_t first, count; /* in `members` */
};

struct gathering {
    struct figures *figures;
    bool is_filtered;
    struct map block_numbers;
    ARRAY(struct block) blocks;
    ARRAY(size_t) members; /* indexes of figures */
};

static size_t index_of_site(struct replay *replay, const struct site *site)
{
    struct figures *figures = ((struct gathering *)replay->context)->figures;
    const struct code_range *range = site->range;

    if (!range)
        return figures_index(figures, site->function->object, 0);
    return figures_index(figures, range->object,
                         site->address - range->start + range->object_address);
}

static void add_member(struct replay *replay, struct site *site)
{
    struct gathering *gathering = replay->context;

    *array_push(&gathering->members) = index_of_site(replay, site);
}

static struct block *block_at(struct replay *replay, u64 first, u64 count)
{
    struct gathering *gathering = replay->context;
    union map_value *slot = map_slot(&gathering->block_numbers, first,
                                     (uintptr_t)replay->sites->image ^ count << ADDRESS_BITS);

    if (!slot->number) {
        *array_push(&gathering->blocks) = (struct block){0, gathering->members.count, count};
        slot->number = gathering->blocks.count;
        replay_each_instruction(replay, first, count, add_member);
    }
    return &gathering->blocks.items[slot->number - 1];
}

static void run_filtered(struct replay *replay, struct site *site)
{
    const struct gathering *gathering = replay->context;
    u64 address = site->address;

    if (replay_passes(gathering->figures->filter, replay, address))
        block_at(replay, address, 1)->runs++;
}

static void run(struct replay *replay, u64 first, u64 count)
{
    const struct gathering *gathering = replay->context;

    if (gathering->is_filtered)
        replay_each_instruction(replay, first, count, run_filtered);
    else
        block_at(replay, first, count)->runs++;
}

static void branch(struct replay *replay, enum step_kind kind, u64 from, u64 to)
{
    const struct gathering *gathering = replay->context;
    struct figures *figures = gathering->figures;

    (void)to;
    if (kind != STEP_CONDITIONAL ||
        (gathering->is_filtered && !replay_passes(figures->filter, replay, from)))
        return;

    size_t index = index_of_site(replay, site_at(replay->sites, from));
    figures->all.items[index].taken++;
}

void pt_gather_figures(struct figures *figures)
{
    struct gathering gathering = {.figures = figures,
                                  .is_filtered = filter_is_set(figures->filter)};
    struct replay_visitor visitor = {
        .run = run, .branch = branch, .wants_every_branch = true, .is_quiet = figures->is_quiet};

    figures->knows_branches = true;
    figures->gaps = pt_replay(figures->trace, &visitor, &gathering);
    for (size_t i = 0; i < gathering.blocks.count; i++) {
        const struct block *block = &gathering.blocks.items[i];
        u64 instructions = block->runs * block->count;

        cost_add(&figures->total, (struct cost){instructions, instructions});
        for (size_t j = block->first; j < block->first + block->count; j++)
            cost_add(&figures->all.items[gathering.members.items[j]].cost,
                     (struct cost){block->runs, block->runs});
    }
    free(gathering.block_numbers.entries);
    free(gathering.blocks.items);
    free(gathering.members.items);
}
