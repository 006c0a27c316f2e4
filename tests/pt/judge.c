/*
 * The two decoders cut blocks in different places, so libipt's are spelt out as instructions. Each
 * step of ours must then be the next stretch of those.
 */
#include "tests/pt/judge.h"

#include <inttypes.h>
#include <stdio.h>

#include "host/trace/pt/flow.h"
#include "host/trace/pt/shortcut.h"

struct judge {
    struct trace *trace;
    struct code_library *library;
    struct flow_memory plain, merging;
    struct flow_request request;
    struct flow_result expected, found;
    struct map balances; /* by instruction and what is counted: libipt's tallies less ours */
    struct verdict verdict;
};

/* A place in libipt's steps. */
struct cursor {
    const struct step *step, *end;
    u32 used;
    u64 address; /* of the next instruction, if some of the step are used */
};

static void object(struct judge *judge, const char *what, u64 address)
{
    judge->verdict.disagreements++;
    fprintf(stderr, "%s: chunk %" PRIu64 ": %s at %" PRIx64 "\n", judge->trace->path,
            judge->verdict.chunks, what, address);
}

static u64 after(const struct code_image *image, u64 address)
{
    return address + code_instruction_size(code_range_at(image, address), address);
}

/* Up to `most` instructions, of one of libipt's steps. */
static struct step take(const struct judge *judge, struct cursor *cursor, u32 most)
{
    struct step part = *cursor->step;

    part.count -= cursor->used;
    if (cursor->used)
        part.first = cursor->address;
    if (part.count <= most) {
        *cursor = (struct cursor){.step = cursor->step + 1, .end = cursor->end};
        return part;
    }
    part.count = most;
    part.kind = STEP_FLOWS_ON;
    part.last = part.first;
    while (--most)
        part.last = after(judge->request.image, part.last);
    cursor->used += part.count;
    cursor->address = after(judge->request.image, part.last);
    return part;
}

/* libipt's cache does not tell far branches from jumps, and its times changed with version 2.1. */
static bool ends_alike(struct step ours, struct step theirs)
{
    struct pt_version version = pt_library_version();
    bool has_time = ours.kind != STEP_FLOWS_ON && version.major == 2 && version.minor == 0;

    return ours.last == theirs.last && (!has_time || ours.time == theirs.time) &&
           (ours.kind == theirs.kind || (ours.kind == STEP_FAR && theirs.kind == STEP_JUMP));
}

static bool may_join(const struct judge *judge, struct step before, struct step next)
{
    const struct code_image *image = judge->request.image;

    if (before.kind == STEP_FLOWS_ON)
        return next.count && next.first == after(image, before.last);
    if (!judge->request.merges || before.kind > STEP_JUMP || !next.count)
        return false;

    const struct code_range *range = code_range_at(image, before.last);
    const struct symbol *function = code_symbol_at(range, before.last);

    return function &&
           next.last - range->start + range->object_address - function->start < function->size;
}

static bool is_next(const struct judge *judge, struct cursor *cursor, struct step ours)
{
    if (cursor->step == cursor->end || !ours.count != !cursor->step->count)
        return false;

    struct step part = take(judge, cursor, ours.count);

    if (part.first != ours.first)
        return false;
    for (u32 left = ours.count - part.count; left; left -= part.count) {
        struct step before = part;

        if (cursor->step == cursor->end)
            return false;
        part = take(judge, cursor, left);
        if (!may_join(judge, before, part))
            return false;
    }
    return ends_alike(ours, part) &&
           (!ours.last_size ||
            ours.last + ours.last_size == after(judge->request.image, ours.last));
}

static void describe(const char *whose, const struct step *step, const struct step *end)
{
    for (int shown = 0; shown < 3 && step != end; shown++, step++)
        fprintf(stderr, "  %s: %u from %" PRIx64 " to %" PRIx64 ", kind %u, at %" PRIu64 "\n",
                whose, step->count, step->first, step->last, step->kind, step->time);
}

static void compare_steps(struct judge *judge)
{
    const step_list *expected = &judge->expected.steps, *found = &judge->found.steps;
    struct cursor cursor = {0};

    if (expected->count)
        cursor = (struct cursor){.step = expected->items, .end = expected->items + expected->count};
    for (size_t i = 0; i < found->count; i++) {
        const struct step *theirs = cursor.step;

        if (!is_next(judge, &cursor, found->items[i])) {
            object(judge, "another step than libipt's", found->items[i].first);
            describe("ours", found->items + i, found->items + found->count);
            describe("libipt's", theirs, cursor.end);
            return;
        }
    }
    if (cursor.step != cursor.end)
        object(judge, "a step that only libipt has", cursor.step->first);
}

enum counted {
    COUNTED_RUNS,
    COUNTED_TAKEN
};

static void add_to_balance(struct judge *judge, u64 address, u64 owner, u64 amount)
{
    union map_value *slot = map_slot(&judge->balances, address, owner);

    if (!slot->pointer)
        slot->pointer = pool_alloc(&judge->trace->pool, sizeof(u64));
    *(u64 *)slot->pointer += amount;
}

static void weigh_tallies(struct judge *judge, const tally_list *tallies, u64 sign)
{
    for (size_t i = 0; i < tallies->count; i++) {
        const struct block_tally *tally = &tallies->items[i];
        u64 owner = (u64)tally->thread << 32 | (u64)tally->cpu << 1, address = tally->first;

        for (u32 left = tally->count; left--; address = after(tally->image, address)) {
            add_to_balance(judge, address, owner | COUNTED_RUNS, sign * tally->runs);
            if (!left)
                add_to_balance(judge, address, owner | COUNTED_TAKEN, sign * tally->taken);
        }
    }
}

static void check_balances(struct judge *judge)
{
    for (size_t i = 0; i < judge->balances.capacity; i++) {
        const struct map_entry *entry = &judge->balances.entries[i];

        if (entry->value.pointer && *(u64 *)entry->value.pointer)
            object(judge, "another tally than libipt's", entry->first);
    }
}

static bool decode_merged(struct judge *judge)
{
    struct flow_result *found = &judge->found;

    judge->request.merges = judge->request.tallies = true;
    found->steps.count = found->tallies.count = 0;
    blocks_turn_to(judge->merging.blocks, &judge->request, &found->tallies);

    bool is_done =
        shortcut_decode(&judge->request, judge->merging.blocks, &judge->merging.clues, found);

    weigh_tallies(judge, &found->tallies, (u64)-1);
    return is_done;
}

/* Where the shortcut gives up, the steps are libipt's; but it must have left no tally behind. */
static void judge_chunk(void *context, const struct pt_chunk *chunk)
{
    struct judge *judge = context;
    struct flow_request *request = &judge->request;

    if (!chunk->bytes.size)
        return;
    judge->verdict.chunks++;
    *request = flow_request_for(judge->trace, judge->library, chunk);

    if (!flow_decode(request, &judge->plain, &judge->found)) {
        decode_merged(judge);
        return;
    }
    judge->verdict.chunks_by_shortcut++;
    for (size_t i = 0; i < judge->found.steps.count; i++)
        judge->verdict.instructions += judge->found.steps.items[i].count;

    request->tallies = true;
    judge->expected.steps.count = judge->expected.tallies.count = 0;
    flow_decode_by_libipt(request, judge->plain.blocks, &judge->expected);
    weigh_tallies(judge, &judge->expected.tallies, 1);
    compare_steps(judge);
    if (!decode_merged(judge))
        object(judge, "a shortcut that depends on merging", 0);
    compare_steps(judge);
}

static void release(struct flow_memory *memory, struct flow_result *result)
{
    flow_memory_release(memory);
    flow_result_release(result);
}

struct verdict judge_pt(struct trace *trace)
{
    struct judge judge = {.trace = trace,
                          .library = code_library_new(trace),
                          .plain.blocks = blocks_new(),
                          .merging.blocks = blocks_new()};

    pt_each_chunk(trace, &(struct chunk_visitor){.visit = judge_chunk, .context = &judge});
    judge.found.tallies.count = 0;
    blocks_end_epoch(judge.merging.blocks, &judge.found.tallies);
    weigh_tallies(&judge, &judge.found.tallies, (u64)-1);
    check_balances(&judge);
    release(&judge.plain, &judge.expected);
    release(&judge.merging, &judge.found);
    free(judge.balances.entries);
    code_library_free(judge.library);
    return judge.verdict;
}
