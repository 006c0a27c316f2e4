/* An activation's tag is its node among the paths, or ROOT_NODE outside all of the calls. */
#include "host/report/pt/breakdown.h"

struct counting {
    const struct timed_call *calls;
    struct picks picks;
    struct breakdown *breakdown;
};

static struct path_tally *tally_for(struct breakdown *breakdown, size_t call, u32 node)
{
    struct call_costs *costs = &breakdown->calls[call];
    union map_value *index = map_slot(&breakdown->tally_indexes, call, node);

    if (!index->number) {
        array_push(&costs->tallies)->node = node;
        index->number = costs->tallies.count;
    }
    return &costs->tallies.items[index->number - 1];
}

static void charge(struct replay *replay, struct path_cost cost)
{
    struct counting *counting = replay->context;
    const struct activation *top = thread_top(replay->thread);

    if (top->tag == ROOT_NODE)
        return;
    for (const struct pick *pick = pick_around(&counting->picks, top, NULL); pick;
         pick = pick_around(&counting->picks, top, pick)) {
        size_t call = (size_t)(pick->call - counting->calls);

        path_cost_add(&tally_for(counting->breakdown, call, top->tag)->self, cost);
    }
}

/* A function that calls itself stays at its node. */
static u32 node_below(struct breakdown *breakdown, u32 caller, const struct function *function)
{
    u32 label = function->id + 1;

    if (breakdown->paths.nodes.items[caller].label == label)
        return caller;
    map_slot(&breakdown->functions, label, 0)->pointer = (void *)function;
    return tree_child(&breakdown->paths, caller, label);
}

static void enter(struct replay *replay)
{
    struct counting *counting = replay->context;
    struct activation *top = thread_top(replay->thread);

    if (!pick_around(&counting->picks, top, NULL))
        return;
    top->tag = node_below(counting->breakdown,
                          replay->thread->stack.count > 1 ? top[-1].tag : ROOT_NODE, top->function);
    charge(replay, (struct path_cost){.calls = top->is_call});
}

static void run(struct replay *replay, u64 first, u64 instructions)
{
    (void)first;
    charge(replay, (struct path_cost){.instructions = instructions});
}

static void spend(struct replay *replay, u64 ticks)
{
    charge(replay, (struct path_cost){.ticks = ticks});
}

static const struct function *function_at(const struct breakdown *breakdown, u32 node)
{
    return map_get(&breakdown->functions, breakdown->paths.nodes.items[node].label, 0).pointer;
}

static void add_to_share(struct breakdown *breakdown, size_t call, const struct path_tally *tally)
{
    struct call_costs *costs = &breakdown->calls[call];
    const struct function *function = function_at(breakdown, tally->node);
    union map_value *index = map_slot(&breakdown->share_indexes, call, function->id);

    if (!index->number) {
        *array_push(&costs->shares) =
            (struct share){.function = function, .costliest_node = tally->node};
        index->number = costs->shares.count;
    }

    struct share *share = &costs->shares.items[index->number - 1];
    struct path_cost most = breakdown_tally(breakdown, call, share->costliest_node).self;

    path_cost_add(&share->cost, tally->self);
    if (path_cost_measure(tally->self, breakdown->by_time) >
        path_cost_measure(most, breakdown->by_time))
        share->costliest_node = tally->node;
}

static void settle(struct breakdown *breakdown, size_t call)
{
    struct call_costs *costs = &breakdown->calls[call];

    for (size_t i = costs->tallies.count; i--;) {
        struct path_tally *tally = &costs->tallies.items[i];
        u32 parent = breakdown->paths.nodes.items[tally->node].parent;
        u64 parent_index = map_get(&breakdown->tally_indexes, call, parent).number;

        path_cost_add(&tally->total, tally->self);
        if (parent_index)
            path_cost_add(&costs->tallies.items[parent_index - 1].total, tally->total);
        add_to_share(breakdown, call, tally);
    }
}

struct breakdown breakdown_of(struct trace *trace, const struct timed_call *calls, size_t count,
                              bool by_time)
{
    const struct replay_visitor visitor = {
        .enter = enter, .run = run, .spend = spend, .is_quiet = true};
    struct breakdown breakdown = {.by_time = by_time,
                                  .calls = xcalloc(count, sizeof(struct call_costs)),
                                  .call_count = count,
                                  .paths = tree_new()};
    struct counting counting = {
        .calls = calls, .picks = picks_of(calls, count), .breakdown = &breakdown};

    pt_replay(trace, &visitor, &counting);
    for (size_t i = 0; i < count; i++)
        settle(&breakdown, i);
    free(counting.picks.items);
    return breakdown;
}

void breakdown_release(struct breakdown *breakdown)
{
    for (size_t i = 0; i < breakdown->call_count; i++) {
        free(breakdown->calls[i].shares.items);
        free(breakdown->calls[i].tallies.items);
    }
    free(breakdown->calls);
    free(breakdown->share_indexes.entries);
    free(breakdown->tally_indexes.entries);
    free(breakdown->functions.entries);
    tree_release(&breakdown->paths);
}

struct path_cost breakdown_own_cost(const struct breakdown *breakdown, size_t call,
                                    const struct function *function)
{
    u64 index = map_get(&breakdown->share_indexes, call, function->id).number;

    return index ? breakdown->calls[call].shares.items[index - 1].cost : (struct path_cost){0};
}

struct path_tally breakdown_tally(const struct breakdown *breakdown, size_t call, u32 node)
{
    u64 index = map_get(&breakdown->tally_indexes, call, node).number;

    return index ? breakdown->calls[call].tallies.items[index - 1] : (struct path_tally){0};
}

function_path breakdown_path(const struct breakdown *breakdown, size_t call, u32 node)
{
    const struct node *nodes = breakdown->paths.nodes.items;
    u32 own = breakdown->calls[call].tallies.items[0].node;
    function_path path = {0};

    /* What the call jumped to lies beside it, and not below. */
    for (; node != own && node != nodes[own].parent && node != ROOT_NODE; node = nodes[node].parent)
        *array_push(&path) = function_at(breakdown, node);
    *array_push(&path) = function_at(breakdown, own);
    return path;
}
