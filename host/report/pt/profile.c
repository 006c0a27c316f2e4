/*
 * Counts go into a tree of places first, and each node to the profile once. An activation's tag is
 * the node of its callers.
 */
#include "host/report/pt/profile.h"

#include "host/report/pt/figures.h"
#include "host/report/pt/filter.h"
#include "host/report/pt/path_cost.h"

struct tally {
    u32 node, thread;
    u16 cpu;
    bool is_whole;
    u64 time; /* one that the filter accepts */
    struct path_cost cost;
};

struct counting {
    struct profile *profile;
    bool by_address;  /* else one place stands for a whole function */
    struct tree tree; /* a label is an index into `places` */
    ARRAY(const struct place *) places;
    struct map labels, tally_indexes;
    ARRAY(struct tally) tallies;
};

static const struct place *place_without_inlining(struct trace *trace, const struct place *place)
{
    struct place *plain = pool_alloc(&trace->pool, sizeof(*plain) + sizeof(*plain->frames));

    *plain = *place;
    plain->depth = 1;
    plain->frames[0] = place->frames[place->depth - 1];
    return plain;
}

static u32 label_at(struct replay *replay, u64 address)
{
    struct counting *counting = replay->context;
    struct site *site = site_at(replay->sites, address);
    const void *key =
        counting->by_address ? (const void *)site_place(replay->sites, site) : site->function;
    union map_value *slot = map_slot(&counting->labels, (uintptr_t)key, 0);

    if (!slot->number) {
        const struct place *place = site_place(replay->sites, site);

        slot->number = counting->places.count;
        *array_push(&counting->places) = counting->by_address || place->depth == 1
                                             ? place
                                             : place_without_inlining(replay->sites->trace, place);
    }
    return (u32)slot->number;
}

static void count(struct replay *replay, u64 address, struct path_cost cost)
{
    struct counting *counting = replay->context;
    const struct replayed_thread *thread = replay->thread;

    if (!replay_passes(&counting->profile->options->filter, replay, address)) {
        counting->profile->stacks.count += cost.instructions;
        return;
    }

    u32 node = tree_child(&counting->tree, thread_top(thread)->tag, label_at(replay, address));
    u64 slot = profile_time_slot(counting->profile, thread->time);
    union map_value *index =
        map_slot(&counting->tally_indexes, slot << 32 | node,
                 (u64)thread->index << 32 | (u64)thread->cpu << 1 | thread->is_whole);

    if (!index->number) {
        *array_push(&counting->tallies) = (struct tally){.node = node,
                                                         .thread = thread->id,
                                                         .cpu = thread->cpu,
                                                         .is_whole = thread->is_whole,
                                                         .time = thread->time};
        index->number = counting->tallies.count;
    }
    path_cost_add(&counting->tallies.items[index->number - 1].cost, cost);
}

static void enter(struct replay *replay)
{
    struct counting *counting = replay->context;
    struct activation *top = thread_top(replay->thread);

    if (replay->thread->stack.count > 1)
        top->tag = tree_child(&counting->tree, top[-1].tag,
                              label_at(replay, top[-1].left_at ?: top[-1].entered_at));
    if (top->is_call)
        count(replay, top->entered_at, (struct path_cost){.calls = 1});
}

static void spend(struct replay *replay, u64 ticks)
{
    const struct activation *top = thread_top(replay->thread);

    count(replay, top->left_at ?: top->entered_at, (struct path_cost){.ticks = ticks});
}

static void count_instruction(struct replay *replay, struct site *site)
{
    count(replay, site->address, (struct path_cost){.instructions = 1});
}

static void run(struct replay *replay, u64 first, u64 instructions)
{
    const struct counting *counting = replay->context;

    if (counting->by_address)
        replay_each_instruction(replay, first, instructions, count_instruction);
    else
        count(replay, first, (struct path_cost){.instructions = instructions});
}

static void add_tally(const struct counting *counting, const struct tally *tally)
{
    const struct place *places[SAMPLE_MAX_DEPTH];
    struct trace_sample sample = {.time = tally->time,
                                  .period = 1,
                                  .thread = tally->thread,
                                  .cpu = tally->cpu,
                                  .stack.places = places};
    struct stack *stack = &sample.stack;
    u32 node = tally->node;

    for (; node != ROOT_NODE && stack->depth < SAMPLE_MAX_DEPTH;
         node = counting->tree.nodes.items[node].parent) {
        const struct place *place = counting->places.items[counting->tree.nodes.items[node].label];

        if (place->object->kind == OBJECT_KERNEL)
            stack->kernel_depth++;
        places[stack->depth++] = place;
    }
    stack->end = node != ROOT_NODE ? STACK_CUT : tally->is_whole ? STACK_WHOLE : STACK_NOT_WALKED;
    if (tally->cost.instructions)
        profile_add(counting->profile, &sample, tally->cost.instructions);
    profile_add_calls(counting->profile, &sample, tally->cost.calls);
    profile_add_time(counting->profile, &sample,
                     trace_ticks_to_ns(counting->profile->trace, tally->cost.ticks));
}

static void feed(const struct source *source, struct profile *profile)
{
    const struct profile_options *options = profile->options;
    struct counting counting = {
        .profile = profile,
        .by_address = options->key == KEY_LINE || options->key == KEY_SOURCE_FILE ||
                      options->key == KEY_ADDRESS || options->filter.files.count,
        .tree = tree_new(),
    };
    bool has_times = options->key == KEY_FUNCTION && pt_can_time_calls(profile->trace);

    (void)source;
    (void)array_push(&counting.places); /* for the root */
    profile->gaps = pt_replay(profile->trace,
                              &(struct replay_visitor){.enter = enter,
                                                       .run = run,
                                                       .spend = has_times ? spend : NULL,
                                                       .wants_every_branch = counting.by_address},
                              &counting);
    for (size_t i = 0; i < counting.tallies.count; i++)
        add_tally(&counting, &counting.tallies.items[i]);
    tree_release(&counting.tree);
    free(counting.places.items);
    free(counting.labels.entries);
    free(counting.tally_indexes.entries);
    free(counting.tallies.items);
}

void pt_list_sources(struct trace *trace, source_list *sources)
{
    if (trace_has_pt(trace) && pt_has_branches(trace))
        *array_push(sources) = (struct source){.name = PT_EVENT_NAME,
                                               .title = "the executed path, from Intel PT",
                                               .unit = "instructions",
                                               .feed = feed,
                                               .gather = pt_gather_figures};
}

bool pt_is_chosen(const struct trace *trace, const struct filter *filter)
{
    bool is_named = !filter->events.count;

    for (size_t i = 0; i < filter->events.count; i++)
        is_named |= event_name_matches(PT_EVENT_NAME, filter->events.items[i]);
    return is_named && trace_has_pt(trace);
}
