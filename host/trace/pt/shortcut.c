#include "host/trace/pt/shortcut.h"

#include "host/trace/pt/walker.h"

#define RETURN_STACK_SIZE 64 /* the processor compresses no return from a call before those */

#define NO_FUNCTION UINT64_MAX

struct walk {
    const struct flow_request *request;
    struct blocks *blocks;
    struct flow_result *result;
    u64 weight; /* of a pass: 1, or -1 to take it back */

    const struct clue *clue;     /* the first that is still unused */
    const struct clue *outcomes; /* in use, if any are left */
    unsigned outcomes_left;
    u64 time;

    struct block *block; /* the next to run */
    size_t blind_blocks; /* since the last clue */
    struct step *step;   /* the last */
    u64 function;        /* of the last step if more can join it, else NO_FUNCTION */

    struct block **callers; /* a ring */
    unsigned top, depth;
};

static ALWAYS_INLINE void add_part(struct walk *walk, struct step part, u64 function)
{
    if (function != walk->function) {
        walk->step = array_push_unset(&walk->result->steps);
        walk->step->first = part.first;
        walk->step->count = 0;
    }
    walk->step->last = part.last;
    walk->step->time = walk->time;
    walk->step->count += part.count;
    walk->step->kind = part.kind;
    walk->step->last_size = part.last_size;

    bool can_merge = walk->request->merges && function && part.kind <= STEP_JUMP &&
                     walk->step->count <= MOST_MERGED;

    walk->function = can_merge ? function : NO_FUNCTION;
}

/* Call it once the clue for its branch is used, since that tells its time. */
static ALWAYS_INLINE void pass(struct walk *walk, u64 edge)
{
    struct block *block = walk->block;

    block->passes[edge] += walk->weight;
    add_part(walk,
             (struct step){.first = block->first,
                           .last = block->first + block->last_offset,
                           .count = block->count,
                           .kind = block->kind,
                           .last_size = (u8)(block->size - block->last_offset)},
             block->function);
    /* A call of the next instruction only reads its address. */
    if (block->kind == STEP_CALL && (block->exit != EXIT_DIRECT || block->distance)) {
        walk->callers[walk->top++ % RETURN_STACK_SIZE] = block;
        walk->depth += walk->depth < RETURN_STACK_SIZE;
    }
}

static ALWAYS_INLINE void add_mark(struct walk *walk, enum step_kind kind, u64 address, u64 time)
{
    *array_push_unset(&walk->result->steps) =
        (struct step){address, address, time, .kind = (u8)kind};
    walk->function = NO_FUNCTION;
}

static ALWAYS_INLINE bool is_at_event(const struct walk *walk)
{
    return !walk->outcomes_left && walk->clue->kind > CLUE_TARGET;
}

/* Like libipt, it gives the time of an event to the branch that uses the last clue before it. */
static ALWAYS_INLINE void look_ahead(struct walk *walk)
{
    const struct clue *clue = walk->clue;

    walk->blind_blocks = 0;
    if (unlikely(is_at_event(walk)) && clue->kind != CLUE_END)
        walk->time = clue->kind == CLUE_INTERRUPT ? clue[1].time : clue->time;
}

static ALWAYS_INLINE bool has_outcome(struct walk *walk)
{
    if (!walk->outcomes_left && walk->clue->kind == CLUE_OUTCOMES) {
        walk->outcomes = walk->clue;
        walk->outcomes_left = walk->clue->count;
        walk->time = walk->clue->time;
        walk->clue++;
    }
    return walk->outcomes_left;
}

static ALWAYS_INLINE u64 use_outcome(struct walk *walk)
{
    u64 outcome = walk->outcomes->value >> --walk->outcomes_left & 1;

    look_ahead(walk);
    return outcome;
}

/*
 * The usual case: branch after branch within the function of the last step, which only grows. It
 * leaves the last of those and one outcome, so that pass() can finish the step.
 */
static ALWAYS_INLINE void hurry(struct walk *walk)
{
    struct block *block = walk->block;
    u64 outcomes = walk->outcomes->value;
    u32 count = 0;

    if (block->function != walk->function)
        return;
    while (walk->outcomes_left > 1) {
        u64 edge = outcomes >> (walk->outcomes_left - 1) & 1;
        struct block *next = block->next[edge];

        if (next->epoch != block->epoch || next->exit != EXIT_CONDITIONAL ||
            next->function != block->function)
            break;
        block->passes[edge] += walk->weight;
        count += block->count;
        walk->outcomes_left--;
        block = next;
    }
    walk->step->count += count;
    walk->block = block;
}

static ALWAYS_INLINE bool take_conditional(struct walk *walk)
{
    if (!has_outcome(walk))
        return false;
    hurry(walk);

    u64 edge = use_outcome(walk);

    pass(walk, edge);
    walk->block = block_after(walk->blocks, walk->block, edge);
    return true;
}

/* Without a clue, a path that is longer than the graph goes round for ever. */
static ALWAYS_INLINE bool take_direct(struct walk *walk)
{
    pass(walk, EDGE_AWAY);
    walk->block = block_after(walk->blocks, walk->block, EDGE_AWAY);
    return ++walk->blind_blocks <= walk->blocks->current.count;
}

/* A processor may hold a target back until it has filled one packet with later outcomes. */
static ALWAYS_INLINE bool take_indirect(struct walk *walk)
{
    if (has_outcome(walk) && walk->outcomes_left > walk->outcomes->last_count)
        return false;
    if (walk->clue->kind != CLUE_TARGET)
        return false;

    const struct clue *target = walk->clue++;

    walk->time = target->time;
    look_ahead(walk);
    pass(walk, EDGE_AWAY);
    walk->block = block_at(walk->blocks, target->value);
    return true;
}

static ALWAYS_INLINE bool take_return(struct walk *walk)
{
    if (!has_outcome(walk))
        return take_indirect(walk);
    if (!use_outcome(walk) || !walk->depth)
        return false;
    pass(walk, EDGE_AWAY);
    walk->depth--;
    walk->block =
        block_after(walk->blocks, walk->callers[--walk->top % RETURN_STACK_SIZE], EDGE_ON);
    return true;
}

static ALWAYS_INLINE bool take_block(struct walk *walk)
{
    if (likely(walk->block->exit == EXIT_CONDITIONAL))
        return take_conditional(walk);
    if (walk->block->exit == EXIT_DIRECT)
        return take_direct(walk);
    if (walk->block->exit == EXIT_RETURN)
        return take_return(walk);
    return walk->block->exit == EXIT_INDIRECT && take_indirect(walk);
}

/* False if no instruction of the block in hand starts there. */
static ALWAYS_INLINE bool stop_within_block(struct walk *walk, u64 address)
{
    const struct block *block = walk->block;

    if (address - block->first > block->last_offset)
        return false;

    struct step part = block_part_before(walk->blocks, block, address);
    if (!part.count)
        return false;
    add_part(walk, part, block->function);
    if (walk->request->tallies) {
        struct block_tally *tally = array_push(&walk->result->tallies);

        *tally = empty_tally(walk->request);
        tally->first = part.first;
        tally->count = part.count;
        tally->runs = 1;
    }
    walk->block = block_at(walk->blocks, address);
    return true;
}

/* With no clue. False if it stops short of the address. */
static ALWAYS_INLINE bool go_to(struct walk *walk, u64 address)
{
    while (walk->block->first != address && !stop_within_block(walk, address)) {
        if (walk->block->exit != EXIT_DIRECT || !take_direct(walk))
            return false;
    }
    return true;
}

/* Unless it gets to the address by itself, the next branch that needs a clue is what leaves. */
static ALWAYS_INLINE bool leave(struct walk *walk, u64 address)
{
    if (address != NO_ADDRESS && go_to(walk, address))
        return true;
    while (walk->block->exit == EXIT_DIRECT) {
        if (!take_direct(walk))
            return false;
    }
    if (walk->block->exit == EXIT_UNKNOWN)
        return false;
    pass(walk, address != NO_ADDRESS && address != block_end(walk->block) ? EDGE_AWAY : EDGE_ON);
    return true;
}

static ALWAYS_INLINE bool take_interrupt(struct walk *walk, const struct clue *interrupt)
{
    const struct clue *destination = walk->clue++;

    if (!go_to(walk, interrupt->value) || walk->block->exit == EXIT_UNKNOWN)
        return false;
    add_mark(walk, STEP_INTERRUPTED, interrupt->value, interrupt->time);
    if (destination->kind == CLUE_EXIT)
        add_mark(walk, STEP_LEFT, 0, interrupt->time);
    else
        walk->block = block_at(walk->blocks, destination->value);
    return true;
}

static ALWAYS_INLINE bool take_event(struct walk *walk)
{
    const struct clue *event = walk->clue++;
    bool is_followed = true;

    if (event->kind == CLUE_START || event->kind == CLUE_ENTRY)
        walk->block = block_at(walk->blocks, event->value);
    if (event->kind == CLUE_ENTRY)
        add_mark(walk, STEP_ENTERED, event->value, event->time);
    if (event->kind == CLUE_WAYPOINT)
        is_followed = go_to(walk, event->value);
    if (event->kind == CLUE_INTERRUPT)
        is_followed = take_interrupt(walk, event);
    if (event->kind == CLUE_EXIT) {
        is_followed = leave(walk, event->value);
        add_mark(walk, STEP_LEFT, 0, event->time);
    }
    look_ahead(walk);
    return is_followed;
}

/* All of it is inlined, so that the walk's state stays in registers. */
static bool follow(const struct flow_request *request, struct blocks *blocks,
                   const clue_list *clues, struct flow_result *result, u64 weight)
{
    struct block *callers[RETURN_STACK_SIZE];
    struct step no_step = {0};
    struct walk walk = {.request = request,
                        .blocks = blocks,
                        .result = result,
                        .weight = weight,
                        .clue = clues->items,
                        .block = &blocks->none,
                        .step = &no_step,
                        .function = NO_FUNCTION,
                        .callers = callers};
    bool is_followed = true;

    look_ahead(&walk);
    while (is_followed) {
        if (likely(!is_at_event(&walk)))
            is_followed = take_block(&walk);
        else if (walk.clue->kind != CLUE_END)
            is_followed = take_event(&walk);
        else
            return true;
    }
    return false;
}

bool shortcut_decode(const struct flow_request *request, struct blocks *blocks, clue_list *clues,
                     struct flow_result *result)
{
    struct pt_config config = walker_config(request);
    size_t step_count = result->steps.count, tally_count = result->tallies.count;

    if (walker_needs_each_instruction(&config) || !clues_read(&request->chunk, &config, clues))
        return false;
    if (follow(request, blocks, clues, result, 1))
        return true;
    if (request->tallies)
        follow(request, blocks, clues, result, (u64)-1);
    result->steps.count = step_count;
    result->tallies.count = tally_count;
    return false;
}
