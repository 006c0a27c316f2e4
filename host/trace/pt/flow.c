#include "host/trace/pt/flow.h"

#include "host/trace/pt/shortcut.h"
#include "host/trace/pt/walker.h"

/* Shorter runs of blocks without a branch's outcome are not worth searching for a loop. */
#define FIRST_LANDMARK 16

#define EXTENT_CACHE_SIZE 512

/* A function's addresses. */
struct extent {
    u64 start, size;
};

/* A block that the flow has passed, and how far the packets had been read then. */
struct landmark {
    u64 address, offset;
};

struct flow {
    const struct flow_request *request;
    struct walker walker;
    step_list *steps;
    tally_list *tallies;
    struct map tally_numbers;   /* from 1, by block */
    size_t undecided;           /* the number of one whose conditional branch has just run, or 0 */
    const struct block *branch; /* that alone */
    struct blocks *blocks;
    struct extent function; /* around the last step, if that can be merged with */
    u64 address;            /* the last that libipt told */
    u64 blind_blocks;       /* since the last branch outcome or event */
    struct landmark landmark;
    struct extent known[EXTENT_CACHE_SIZE];
};

/* Where no packet has told it, it is the time at which the slice began. */
static u64 full_time(const struct flow *flow, bool is_known, u64 time)
{
    return is_known ? pt_full_time(&flow->request->chunk, time) : flow->request->chunk.time;
}

static u64 time_now(const struct flow *flow)
{
    u64 time = 0;
    bool is_known = walker_time(&flow->walker, &time);

    return full_time(flow, is_known, time);
}

/* libipt tells whether a branch was taken only by where it goes on. */
static void decide_branch(struct flow *flow, u64 address)
{
    if (flow->undecided && address != NO_ADDRESS && address != block_end(flow->branch) &&
        flow->branch->distance)
        flow->tallies->items[flow->undecided - 1].taken++;
    flow->undecided = 0;
}

static void add_mark(struct flow *flow, enum step_kind kind, u64 first, u64 last, u64 time)
{
    *array_push(flow->steps) = (struct step){first, last, time, .kind = (u8)kind};
    flow->function.size = 0;
    decide_branch(flow, kind == STEP_INTERRUPTED ? first : NO_ADDRESS);
}

static enum step_kind kind_of(enum pt_insn_class class)
{
    switch (class) {
    case ptic_other:
    case ptic_ptwrite:
        return STEP_FLOWS_ON;
    case ptic_cond_jump:
        return STEP_CONDITIONAL;
    case ptic_call:
        return STEP_CALL;
    case ptic_return:
        return STEP_RETURN;
    case ptic_far_call:
    case ptic_far_return:
    case ptic_far_jump:
        return STEP_FAR;
    default: /* libipt's cache does not say which kind of indirect jump */
        return STEP_JUMP;
    }
}

static bool is_within(struct extent function, const struct pt_block *block)
{
    return block->ip - function.start < function.size &&
           block->end_ip - function.start < function.size;
}

/* Empty unless one function holds the whole block. */
static struct extent function_around(struct flow *flow, const struct pt_block *block)
{
    struct extent *known = &flow->known[mix_bits(block->ip) % EXTENT_CACHE_SIZE];

    if (is_within(*known, block))
        return *known;

    const struct code_range *range = code_range_at(flow->request->image, block->ip);
    const struct symbol *symbol = code_symbol_at(range, block->ip);

    if (symbol)
        *known =
            (struct extent){symbol->start - range->object_address + range->start, symbol->size};
    return is_within(*known, block) ? *known : (struct extent){0};
}

static void tally_block(struct flow *flow, const struct pt_block *block)
{
    union map_value *number = map_slot(&flow->tally_numbers, block->ip, block->ninsn);

    if (!number->number) {
        struct block_tally *tally = array_push(flow->tallies);

        *tally = empty_tally(flow->request);
        tally->first = block->ip;
        tally->count = block->ninsn;
        number->number = flow->tallies->count;
    }
    flow->tallies->items[number->number - 1].runs++;
    if (block->iclass == ptic_cond_jump) {
        flow->undecided = number->number;
        flow->branch = block_at(flow->blocks, block->end_ip);
    }
}

static void add_block(struct flow *flow, const struct pt_block *block)
{
    step_list *steps = flow->steps;
    enum step_kind kind = kind_of(block->iclass);
    bool is_merged = is_within(flow->function, block);
    struct step *step = is_merged ? &steps->items[steps->count - 1] : array_push(steps);

    if (!is_merged)
        step->first = block->ip;
    step->last = block->end_ip;
    step->count += block->ninsn;
    step->kind = (u8)kind;
    /* Most blocks end in a conditional branch, and hardly any of those ends a merged step. */
    if (!is_merged || kind != STEP_CONDITIONAL)
        step->time = time_now(flow);
    if (kind > STEP_JUMP || step->count > MOST_MERGED)
        flow->function.size = 0;
    else if (!is_merged && flow->request->merges)
        flow->function = function_around(flow, block);
}

static int take_event(struct flow *flow)
{
    struct pt_event event;
    int status = walker_next_event(&flow->walker, &event);

    flow->blind_blocks = 0;
    if (status < 0 || event.status_update)
        return status;

    u64 time = full_time(flow, event.has_tsc, event.tsc);
    if (event.type == ptev_overflow)
        return -pte_overflow;
    if (event.type == ptev_disabled)
        decide_branch(flow, event.ip_suppressed ? NO_ADDRESS : event.variant.disabled.ip);
    if (event.type == ptev_enabled)
        add_mark(flow, STEP_ENTERED, event.variant.enabled.ip, event.variant.enabled.ip, time);
    if (event.type == ptev_async_branch)
        add_mark(flow, STEP_INTERRUPTED, event.variant.async_branch.from,
                 event.variant.async_branch.from, time);
    if (event.type == ptev_async_disabled)
        add_mark(flow, STEP_INTERRUPTED, event.variant.async_disabled.at,
                 event.variant.async_disabled.at, time);
    if (event.type == ptev_disabled || event.type == ptev_async_disabled)
        add_mark(flow, STEP_LEFT, 0, 0, time);
    return status;
}

/*
 * A flow that comes back to a block without using a packet would go round for ever, so this code
 * is not what ran. The landmark moves on at each power of two, which finds a loop of any length.
 */
static bool is_stuck(struct flow *flow, const struct pt_block *block)
{
    bool may_use_outcome = block->iclass == ptic_cond_jump || block->iclass == ptic_return;

    flow->blind_blocks = may_use_outcome ? 0 : flow->blind_blocks + 1;
    if (flow->blind_blocks < FIRST_LANDMARK)
        return false;

    struct landmark here = {block->ip, walker_offset(&flow->walker)};
    if (flow->blind_blocks > FIRST_LANDMARK && here.address == flow->landmark.address &&
        here.offset == flow->landmark.offset)
        return true;
    if (is_power_of_two(flow->blind_blocks))
        flow->landmark = here;
    return false;
}

static int take_block(struct flow *flow)
{
    struct pt_block block;
    int status = walker_next_block(&flow->walker, &block);

    flow->address = block.ip;
    if (block.ninsn)
        decide_branch(flow, block.ip);
    if (block.ninsn && status != -pte_bad_query) {
        add_block(flow, &block);
        if (flow->request->tallies)
            tally_block(flow, &block);
    }
    if (status >= 0 && status & pts_event_pending)
        return status;
    return is_stuck(flow, &block) ? -pte_bad_query : status;
}

/*
 * It stops with the last packet, although libipt would run on to the next branch: those
 * instructions belong to the next chunk, or may never have run.
 */
static int follow(struct flow *flow, int status)
{
    while (status >= 0) {
        if (status & pts_event_pending)
            status = take_event(flow);
        else
            status = status & pts_eos ? -pte_eos : take_block(flow);
    }
    return status;
}

/* The block that it would go on with tells where the chunk's last branch led. */
static void decide_last_branch(struct flow *flow)
{
    struct pt_block block;

    walker_next_block(&flow->walker, &block);
    decide_branch(flow, block.ip);
}

void flow_decode_by_libipt(const struct flow_request *request, struct blocks *blocks,
                           struct flow_result *result)
{
    struct bytes bytes = request->chunk.bytes;
    struct flow flow = {.request = request,
                        .walker = walker_open(request),
                        .steps = &result->steps,
                        .tallies = &result->tallies,
                        .blocks = blocks};

    for (size_t start = 0; start < bytes.size;) {
        int status = follow(&flow, walker_go_to_psb(&flow.walker, start));

        /* libipt tells of an overflow only once it has seen where the flow resumes. */
        if (status == -pte_eos &&
            pt_count_overflows((struct bytes){bytes.data + start, bytes.size - start}))
            status = -pte_overflow;
        if (status == -pte_eos)
            break;
        add_mark(&flow, status == -pte_overflow ? STEP_OVERFLOW : STEP_ERROR, flow.address,
                 pt_errcode(status), time_now(&flow));

        /* The decoder reads a little ahead, and may stand in or just behind the next PSB. */
        size_t reached = walker_offset(&flow.walker);
        start = pt_find_psb(bytes, MAX(start + PSB_SIZE, reached - MIN(reached, PSB_SIZE - 1)));
    }
    if (flow.undecided)
        decide_last_branch(&flow);
    walker_close(&flow.walker);
    free(flow.tally_numbers.entries);
}

struct flow_request flow_request_for(const struct trace *trace, struct code_library *library,
                                     const struct pt_chunk *chunk)
{
    return (struct flow_request){
        .chunk = *chunk,
        .image = code_image_of_chunk(library, chunk),
        .setup = trace->pt_setup,
        .cpuid = trace->cpus[chunk->cpu] ? &trace->cpus[chunk->cpu]->cpuid : NULL,
    };
}

void flow_memory_release(struct flow_memory *memory)
{
    blocks_free(memory->blocks);
    free(memory->clues.items);
}

void flow_result_release(struct flow_result *result)
{
    free(result->steps.items);
    free(result->tallies.items);
}

bool flow_decode(const struct flow_request *request, struct flow_memory *memory,
                 struct flow_result *result)
{
    result->steps.count = result->tallies.count = 0;
    if (!request->chunk.bytes.size)
        return true;
    blocks_turn_to(memory->blocks, request, &result->tallies);
    if (shortcut_decode(request, memory->blocks, &memory->clues, result))
        return true;
    flow_decode_by_libipt(request, memory->blocks, result);
    return false;
}
