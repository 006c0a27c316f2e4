/* An activation's tag is its node among the paths, or ROOT_NODE outside all of the calls. */
#include "host/report/pt/breakdown.h"

struct tally {
    size_t call;
    u32 node;
    struct path_cost cost;
};

struct counting {
    const struct timed_call *calls;
    struct picks picks;
    struct breakdown *breakdown;
    ARRAY(struct tally) tallies;
    struct map tally_indexes; /* plus one, by call and node */
};

static void charge(struct replay *replay, struct path_cost cost)
{
    struct counting *counting = replay->context;
    const struct activation *top = thread_top(replay->thread);

    if (top->tag == ROOT_NODE)
        return;
    for (const struct pick *pick = pick_around(&counting->picks, top, NULL); pick;
         pick = pick_around(&counting->picks, top, pick)) {
        size_t call = (size_t)(pick->call - counting->calls);
        union map_value *index = map_slot(&counting->tally_indexes, call, top->tag);

        if (!index->number) {
            *array_push(&counting->tallies) = (struct tally){.call = call, .node = top->tag};
            index->number = counting->tallies.count;
        }
        path_cost_add(&counting->tallies.items[index->number - 1].cost, cost);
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

/* A call's first tally is that of its own entry. */
static void add_tally(struct breakdown *breakdown, const struct tally *tally, bool by_time)
{
    struct call_shares *call = &breakdown->calls[tally->call];
    const struct function *function = function_at(breakdown, tally->node);
    union map_value *index = map_slot(&breakdown->share_indexes, tally->call, function->id);
    u64 cost = by_time ? tally->cost.ticks : tally->cost.instructions;

    if (!call->shares.count)
        call->node = tally->node;
    if (!index->number) {
        array_push(&call->shares)->function = function;
        index->number = call->shares.count;
    }

    struct share *share = &call->shares.items[index->number - 1];
    path_cost_add(&share->cost, tally->cost);
    if (cost >= share->its_cost) {
        share->costliest_node = tally->node;
        share->its_cost = cost;
    }
}

struct breakdown breakdown_of(struct trace *trace, const struct timed_call *calls, size_t count,
                              bool by_time)
{
    const struct replay_visitor visitor = {
        .enter = enter, .run = run, .spend = spend, .is_quiet = true};
    struct breakdown breakdown = {.calls = xcalloc(count, sizeof(struct call_shares)),
                                  .call_count = count,
                                  .paths = tree_new()};
    struct counting counting = {
        .calls = calls, .picks = picks_of(calls, count), .breakdown = &breakdown};

    pt_replay(trace, &visitor, &counting);
    for (size_t i = 0; i < counting.tallies.count; i++)
        add_tally(&breakdown, &counting.tallies.items[i], by_time);
    free(counting.picks.items);
    free(counting.tallies.items);
    free(counting.tally_indexes.entries);
    return breakdown;
}

void breakdown_release(struct breakdown *breakdown)
{
    for (size_t i = 0; i < breakdown->call_count; i++)
        free(breakdown->calls[i].shares.items);
    free(breakdown->calls);
    free(breakdown->share_indexes.entries);
    free(breakdown->functions.entries);
    tree_release(&breakdown->paths);
}

struct path_cost breakdown_cost(const struct breakdown *breakdown, size_t call,
                                const struct function *function)
{
    u64 index = map_get(&breakdown->share_indexes, call, function->id).number;

    return index ? breakdown->calls[call].shares.items[index - 1].cost : (struct path_cost){0};
}

caller_list breakdown_callers(const struct breakdown *breakdown, size_t call,
                              const struct share *share)
{
    const struct node *nodes = breakdown->paths.nodes.items;
    u32 own = breakdown->calls[call].node, node = share->costliest_node;
    caller_list callers = {0};

    while (node != own) {
        node = nodes[node].parent;
        /* What the call jumped to lies beside it, and not below. */
        if (node == ROOT_NODE || node == nodes[own].parent)
            node = own;
        *array_push(&callers) = function_at(breakdown, node);
    }
    return callers;
}
