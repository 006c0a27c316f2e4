/*
 * Adds up a replay. An activation's tag is the tally that its last instruction went to, so a call
 * costs one look-up, and the instructions between two calls cost none.
 */
#include "host/trace/counts/path_counts.h"
#include "host/trace/pt/replay.h"
#include "host/util/sort.h"

/* A tree of stacks up to this size costs little, and keeps every level of a recursion. */
#define MOST_UNFOLDED 4096

#define ADDRESS_BITS 48

struct tally {
    struct context_count count;
    const void *label; /* a function, or a place */
    bool is_repeat;    /* the label is among its callers too */
};

struct stack_tree {
    ARRAY(struct branching {
        struct context context;
        bool is_repeat;
    })
    nodes;
    struct map children;
};

/* The strand that was asked for last. */
struct current_strand {
    u64 owner, time, slot;
    u32 index;
};

struct counting {
    struct trace *trace;
    const struct counts_shape *shape;
    struct path_counts *counts;
    bool is_timed;
    struct current_strand strand;
    struct stack_tree tree;
    ARRAY(struct tally) tallies;

    /* Each holds an index plus 1. */
    struct map spots, spots_of_labels, strands, tally_indexes, scenes, edges, blocks, block_counts;
};

static u32 spot_of(struct counting *counting, const struct site *site)
{
    const struct code_range *range = site->range;
    struct spot spot = {site->function->object, 0};

    if (range)
        spot = (struct spot){range->object, site->address - range->start + range->object_address};

    union map_value *slot = map_slot(&counting->spots, spot.address, spot.object->id);
    if (!slot->number) {
        *array_push(&counting->counts->spots) = spot;
        slot->number = counting->counts->spots.count;
    }
    return (u32)slot->number - 1;
}

/* 0 outside the window. */
static u64 slot_at(const struct counting *counting, u64 time)
{
    const struct counts_shape *shape = counting->shape;
    u64 ns = trace_ns(counting->trace, time), duration = MAX(shape->duration, 1);

    if (ns < shape->from || (ns >= shape->until && shape->until != UINT64_MAX))
        return 0;
    return 1 + (u64)((unsigned __int128)MIN(ns, duration - 1) * shape->slots / duration);
}

static u32 find_strand(struct counting *counting, struct strand strand, u64 slot)
{
    const struct space *space = trace_space_of(counting->trace, strand.thread, strand.time);
    u64 owner = (u64)strand.thread << 32 | (u64)strand.cpu << 1 | strand.is_whole;
    union map_value *index =
        map_slot(&counting->strands, owner, (space ? space->id : 0) << 32 | slot);

    if (!index->number) {
        *array_push(&counting->counts->strands) = strand;
        index->number = counting->counts->strands.count;
    }
    return (u32)index->number - 1;
}

static u32 strand_of(struct counting *counting, const struct replayed_thread *thread)
{
    struct current_strand *current = &counting->strand;
    u64 owner = (u64)thread->index << 32 | (u64)thread->cpu << 1 | thread->is_whole;
    u64 slot = current->slot;

    if (counting->is_timed && thread->time != current->time) {
        current->time = thread->time;
        slot = slot_at(counting, thread->time);
    }
    if (unlikely(owner != current->owner || slot != current->slot)) {
        struct strand strand = {thread->id, thread->cpu, thread->is_whole, thread->time};

        *current =
            (struct current_strand){owner, thread->time, slot, find_strand(counting, strand, slot)};
    }
    return current->index;
}

static bool stack_holds(const struct stack_tree *tree, u32 node, u32 spot)
{
    while (node != ROOT_CONTEXT && tree->nodes.items[node].context.spot != spot)
        node = tree->nodes.items[node].context.parent;
    return node != ROOT_CONTEXT;
}

static u32 child_of(struct stack_tree *tree, u32 parent, u32 spot, bool is_repeat)
{
    union map_value *slot = map_slot(&tree->children, parent, spot);

    if (!slot->number) {
        slot->number = tree->nodes.count;
        *array_push(&tree->nodes) = (struct branching){{parent, spot}, is_repeat};
    }
    return (u32)slot->number;
}

/* Back to where the spot last was, unless that would drop another's only frame; else the root. */
static u32 fold_back(const struct stack_tree *tree, u32 node, u32 spot)
{
    for (; node != ROOT_CONTEXT; node = tree->nodes.items[node].context.parent) {
        if (tree->nodes.items[node].context.spot == spot)
            return node;
        if (!tree->nodes.items[node].is_repeat)
            break;
    }
    return ROOT_CONTEXT;
}

static struct tally new_tally(struct counting *counting, u32 callers, const void *label,
                              const struct site *site)
{
    struct stack_tree *tree = &counting->tree;
    union map_value *first_seen = map_slot(&counting->spots_of_labels, (uintptr_t)label, 0);

    if (!first_seen->number)
        first_seen->number = spot_of(counting, site) + 1;

    u32 spot = (u32)first_seen->number - 1, folded = ROOT_CONTEXT;
    bool is_repeat = counting->shape->has_blocks && stack_holds(tree, callers, spot);

    if (is_repeat && tree->nodes.count > MOST_UNFOLDED)
        folded = fold_back(tree, callers, spot);
    counting->counts->is_folded |= folded != ROOT_CONTEXT;
    return (struct tally){.count.strand = counting->strand.index,
                          .count.context = folded ?: child_of(tree, callers, spot, is_repeat),
                          .label = label,
                          .is_repeat = is_repeat};
}

static struct context_count *count_at(struct replay *replay, u64 address)
{
    struct counting *counting = replay->context;
    struct activation *top = thread_top(replay->thread);
    struct site *site = site_at(replay->sites, address);
    const void *label = counting->shape->by_address ? (const void *)site_place(replay->sites, site)
                                                    : site->function;
    u32 strand = strand_of(counting, replay->thread);
    struct tally *tallies = counting->tallies.items;

    if (tallies[top->tag].label == label && tallies[top->tag].count.strand == strand)
        return &tallies[top->tag].count;

    u32 callers =
        replay->thread->stack.count > 1 ? tallies[top[-1].tag].count.context : ROOT_CONTEXT;
    union map_value *slot =
        map_slot(&counting->tally_indexes, (u64)strand << 32 | callers, (uintptr_t)label);

    if (!slot->number) {
        struct tally tally = new_tally(counting, callers, label, site);

        slot->number = counting->tallies.count;
        *array_push(&counting->tallies) = tally;
    }
    top->tag = (u32)slot->number;
    return &counting->tallies.items[top->tag].count;
}

static u64 last_address(const struct activation *activation)
{
    return activation->left_at ?: activation->entered_at;
}

static void enter(struct replay *replay)
{
    const struct activation *top = thread_top(replay->thread);

    count_at(replay, top->entered_at)->calls += top->is_call;
}

static void spend(struct replay *replay, u64 ticks)
{
    count_at(replay, last_address(thread_top(replay->thread)))->ticks += ticks;
}

static void count_instruction(struct replay *replay, struct site *site)
{
    count_at(replay, site->address)->instructions++;
}

static void run_in_function(struct replay *replay, u64 first, u64 count)
{
    count_at(replay, first)->instructions += count;
}

static void run_by_address(struct replay *replay, u64 first, u64 count)
{
    replay_each_instruction(replay, first, count, count_instruction);
}

/* A number for a strand together with the code that its addresses refer to. */
static u64 scene_of(struct counting *counting, const struct replay *replay, u32 strand)
{
    union map_value *slot = map_slot(&counting->scenes, strand, (uintptr_t)replay->sites->image);

    if (!slot->number)
        slot->number = counting->scenes.count;
    return slot->number;
}

static struct edge_count *edge_between(struct replay *replay, u64 from, u64 to)
{
    struct counting *counting = replay->context;
    u32 strand = strand_of(counting, replay->thread);
    u64 scene = scene_of(counting, replay, strand);
    union map_value *slot = map_slot(&counting->edges, from ^ scene << ADDRESS_BITS,
                                     to ^ scene >> (64 - ADDRESS_BITS) << ADDRESS_BITS);

    if (!slot->number) {
        struct edge_count *edge = array_push(&counting->counts->by_edge);

        edge->strand = strand;
        edge->from = spot_of(counting, site_at(replay->sites, from));
        edge->to = spot_of(counting, site_at(replay->sites, to));
        slot->number = counting->counts->by_edge.count;
    }
    return &counting->counts->by_edge.items[slot->number - 1];
}

static void leave(struct replay *replay, bool is_seen)
{
    const struct counting *counting = replay->context;
    const struct activation *top = thread_top(replay->thread);

    (void)is_seen;
    if (replay->thread->stack.count == 1)
        return;

    struct edge_count *edge = edge_between(replay, last_address(top - 1), top->entered_at);
    edge->calls++;
    if (!counting->tallies.items[top->tag].is_repeat)
        edge->instructions += replay->thread->position - top->position;
}

/* Where there is no code, every instruction is at the one unknown place. */
static void add_size(struct replay *replay, struct site *site)
{
    const struct counting *counting = replay->context;

    *buffer_extend(&counting->counts->instruction_sizes, 1) =
        site->range ? (u8)(site_end(site) - site->address) : 0;
}

static u32 block_at(struct replay *replay, u64 first, u32 length)
{
    struct counting *counting = replay->context;
    struct path_counts *counts = counting->counts;
    u32 spot = spot_of(counting, site_at(replay->sites, first));
    union map_value *slot = map_slot(&counting->blocks, spot, length);

    if (!slot->number) {
        *array_push(&counts->blocks) =
            (struct code_block){spot, length, counts->instruction_sizes.size};
        slot->number = counts->blocks.count;
        replay_each_instruction(replay, first, length, add_size);
    }
    return (u32)slot->number - 1;
}

static void add_block(struct replay *replay, u32 strand, const struct block_tally *tally)
{
    struct counting *counting = replay->context;
    struct path_counts *counts = counting->counts;
    u32 block = block_at(replay, tally->first, tally->count);
    union map_value *slot = map_slot(&counting->block_counts, strand, block);

    if (!slot->number) {
        *array_push(&counts->by_block) = (struct block_count){.strand = strand, .block = block};
        slot->number = counts->by_block.count;
    }
    counts->by_block.items[slot->number - 1].runs += tally->runs;
    counts->by_block.items[slot->number - 1].taken += tally->taken;
}

static void take_tally(struct replay *replay, const struct block_tally *tally)
{
    struct counting *counting = replay->context;
    struct strand strand = {tally->thread, tally->cpu, true, tally->time};

    add_block(replay, find_strand(counting, strand, 0), tally);
}

/* The decoder's tallies know no time, so with a window each block is taken as it runs. */
static void run_timed_block(struct replay *replay, u64 first, u64 count)
{
    run_in_function(replay, first, count);
    add_block(replay, strand_of(replay->context, replay->thread),
              &(struct block_tally){.first = first, .count = (u32)count, .runs = 1});
}

static void take_timed_branch(struct replay *replay, enum step_kind kind, u64 from, u64 to)
{
    (void)to;
    if (kind == STEP_CONDITIONAL)
        add_block(replay, strand_of(replay->context, replay->thread),
                  &(struct block_tally){.first = from, .count = 1, .taken = 1});
}

static struct replay_visitor visitor_for(const struct counting *counting)
{
    const struct counts_shape *shape = counting->shape;
    struct replay_visitor visitor = {
        .enter = enter,
        .leave = shape->has_blocks ? leave : NULL,
        .run = shape->by_address ? run_by_address : run_in_function,
        .spend = shape->has_ticks ? spend : NULL,
        .wants_every_branch = shape->by_address,
        .breaks = &counting->counts->breaks,
    };

    if (shape->has_blocks && counting->is_timed) {
        visitor.run = run_timed_block;
        visitor.branch = take_timed_branch;
        visitor.wants_every_branch = true;
    } else if (shape->has_blocks) {
        visitor.tally = take_tally;
    }
    return visitor;
}

static void release_tree(struct stack_tree *tree)
{
    free(tree->nodes.items);
    free(tree->children.entries);
}

/* Once any stack is folded all must be, also those from before the tree grew large. */
static void fold_all(struct counting *counting)
{
    struct stack_tree *tree = &counting->tree, folded = {0};
    u32 *numbers = xcalloc(tree->nodes.count, sizeof(*numbers));

    (void)array_push(&folded.nodes);
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct branching *node = &tree->nodes.items[i];
        u32 parent = numbers[node->context.parent], spot = node->context.spot;

        numbers[i] =
            fold_back(&folded, parent, spot) ?: child_of(&folded, parent, spot, node->is_repeat);
    }
    for (size_t i = 1; i < counting->tallies.count; i++) {
        u32 *context = &counting->tallies.items[i].count.context;

        *context = numbers[*context];
    }
    free(numbers);
    release_tree(tree);
    *tree = folded;
}

/* Of any of the three kinds of count, which begin alike. */
static int compare_counts(const void *first, const void *second)
{
    const u32 *one = first, *other = second;

    return order_of(one[0], other[0]) ?: order_of(one[1], other[1]);
}

/* A new thread has its maker's name until it takes its own, which is the one to go by. */
static void move_to_last_name(const struct counting *counting, struct strand *strand)
{
    const struct trace *trace = counting->trace;
    const struct trace_thread *thread = trace_thread(trace, strand->thread);
    const struct space *space = trace_space_of(trace, strand->thread, strand->time);

    for (size_t i = 0; thread && i < thread->names.count; i++) {
        u64 time = MAX(thread->names.items[i].since, strand->time);

        if (trace_space_of(trace, strand->thread, time) == space &&
            slot_at(counting, time) == slot_at(counting, strand->time))
            strand->time = time;
    }
}

/* In order, they are coded by small differences, and a stack comes near its callers. */
static void settle(struct counting *counting)
{
    struct path_counts *counts = counting->counts;
    struct context_count *last = NULL;

    for (size_t i = 0; i < counts->strands.count; i++)
        move_to_last_name(counting, &counts->strands.items[i]);
    for (size_t i = 0; i < counting->tree.nodes.count; i++)
        *array_push(&counts->contexts) = counting->tree.nodes.items[i].context;
    qsort(counting->tallies.items + 1, counting->tallies.count - 1, sizeof(struct tally),
          compare_counts);
    for (size_t i = 1; i < counting->tallies.count; i++) {
        const struct context_count *next = &counting->tallies.items[i].count;

        if (!last || compare_counts(last, next)) {
            last = array_push(&counts->by_context);
            *last = *next;
        } else {
            last->instructions += next->instructions;
            last->calls += next->calls;
            last->ticks += next->ticks;
        }
    }
    array_sort(&counts->by_block, compare_counts);
    array_sort(&counts->by_edge, compare_counts);
}

struct path_counts *path_count(struct trace *trace, const struct counts_shape *shape)
{
    struct counting counting = {
        .trace = trace,
        .shape = shape,
        .counts = xcalloc(1, sizeof(struct path_counts)),
        .is_timed = shape->from || shape->until != UINT64_MAX || shape->slots,
        .strand = {.owner = UINT64_MAX, .time = UINT64_MAX},
    };
    struct map *maps[] = {&counting.spots,  &counting.spots_of_labels, &counting.strands,
                          &counting.scenes, &counting.tally_indexes,   &counting.edges,
                          &counting.blocks, &counting.block_counts};
    struct replay_visitor visitor = visitor_for(&counting);

    (void)array_push(&counting.tree.nodes);
    (void)array_push(&counting.tallies); /* a new activation's, which fits no label */
    pt_replay(trace, &visitor, &counting);
    for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
        free(maps[i]->entries);
    if (counting.counts->is_folded)
        fold_all(&counting);
    settle(&counting);
    release_tree(&counting.tree);
    free(counting.tallies.items);
    return counting.counts;
}
