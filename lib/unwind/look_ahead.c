#include "lib/unwind/look_ahead.h"

#include "lib/unwind/instruction.h"

#define MAX_INSTRUCTIONS 384
#define MAX_AFTER_CALL   32 /* enough for a trampoline */
#define MAX_OPEN_PATHS   12
#define MAX_JUMPS_BACK   2
#define NOT_SAVED        INT64_MIN

/* Offsets are from the frame's rsp as it is now. */
struct path {
    u64 ip;
    s64 sp;
    s64 highest_sp; /* what the path reads from here up is on the stack already */
    s64 bp_popped_from;
    bool has_called;
    u8 jumps_back;
};

struct search {
    struct unwinder *unwinder;
    struct path open[MAX_OPEN_PATHS];
    size_t open_count;
    unsigned budget, budget_after_call;
    struct unwind_outlook found;
};

static struct unwind_instruction instruction_at(struct unwinder *unwinder, u64 address)
{
    u64 offset = address % UNWIND_PAGE_SIZE;
    const u8 *page = unwind_page(unwinder, address - offset);
    struct bytes code = {page ? page + offset : NULL, page ? UNWIND_PAGE_SIZE - offset : 0};
    u8 joined[INSTRUCTION_MAX_SIZE];

    if (code.size < sizeof(joined) && unwind_read(unwinder, address, joined, sizeof(joined)))
        code = (struct bytes){joined, sizeof(joined)};
    return unwind_decode(code);
}

/* The rest return whether the path goes on. */
static bool conclude(struct search *search, struct unwind_outlook outlook)
{
    search->found = outlook;
    search->budget = 0;
    return false;
}

static bool conclude_slot(struct search *search, const struct path *path, s64 slot)
{
    bool pops_bp = path->bp_popped_from != NOT_SAVED;

    /* What the path itself has pushed is no guide: the return address is in a register now. */
    if (slot < path->highest_sp || slot > INT32_MAX)
        return conclude(search, (struct unwind_outlook){.kind = OUTLOOK_IN_FLUX});
    return conclude(search, (struct unwind_outlook){OUTLOOK_FROM_SP, pops_bp, (s32)slot,
                                                    pops_bp ? (s32)path->bp_popped_from : 0});
}

/* HotSpot may point rbp at the bottom of the frame first, and then add its size. */
static bool make_frame(struct search *search, const struct path *path, s64 offset)
{
    struct unwind_instruction next = instruction_at(search->unwinder, path->ip);

    if (path->has_called)
        return false; /* that call never returns, and this is the next function */
    if (path->highest_sp > 0 && path->bp_popped_from == NOT_SAVED)
        return conclude(search, (struct unwind_outlook){.kind = OUTLOOK_IN_FLUX});
    if (next.kind == INSTRUCTION_ADD_TO_BP)
        offset += next.value;
    return conclude_slot(search, path, path->sp + offset + (s64)WORD_SIZE);
}

static bool move_sp(struct path *path, s64 distance)
{
    path->sp += distance;
    path->highest_sp = MAX(path->highest_sp, path->sp);
    return true;
}

static bool pop(struct path *path, u8 operand)
{
    if (operand == UNWIND_RBP && path->sp >= path->highest_sp)
        path->bp_popped_from = path->sp;
    return move_sp(path, WORD_SIZE);
}

static bool pass_call(struct search *search, struct path *path)
{
    path->has_called = true;
    search->found.kind = OUTLOOK_CALLS;
    search->budget = MIN(search->budget, search->budget_after_call);
    return true;
}

/* The first way out of a loop is usually its end, and later ones are for the rare cases. */
static bool branch(struct search *search, const struct path *path, u64 target)
{
    if (target > path->ip && search->open_count < MAX_OPEN_PATHS) {
        search->open[search->open_count] = *path;
        search->open[search->open_count++].ip = target;
    }
    return true;
}

static bool jump(struct path *path, u64 target)
{
    if (target < path->ip)
        path->jumps_back++;
    path->ip = target;
    return path->jumps_back < MAX_JUMPS_BACK;
}

static bool follow(struct search *search, struct path *path)
{
    struct unwind_instruction instruction = instruction_at(search->unwinder, path->ip);
    u64 target = instruction_target(instruction, path->ip);
    bool bp_is_as_now = path->bp_popped_from == NOT_SAVED;

    path->ip += instruction.size;
    switch (instruction.kind) {
    case INSTRUCTION_PUSH:
        return move_sp(path, -(s64)WORD_SIZE);
    case INSTRUCTION_POP:
        return pop(path, instruction.operand);
    case INSTRUCTION_ADD_TO_SP:
        return move_sp(path, instruction.value);
    case INSTRUCTION_BP_FROM_SP:
        return make_frame(search, path, instruction.value);
    case INSTRUCTION_SP_FROM_BP:
    case INSTRUCTION_LEAVE:
        return bp_is_as_now && conclude(search, (struct unwind_outlook){.kind = OUTLOOK_FROM_BP});
    case INSTRUCTION_RETURN:
        return conclude_slot(search, path, path->sp);
    case INSTRUCTION_CALL:
    case INSTRUCTION_INDIRECT_CALL:
        return bp_is_as_now && pass_call(search, path);
    case INSTRUCTION_BRANCH:
        return branch(search, path, target);
    case INSTRUCTION_JUMP:
        return jump(path, target);
    default:
        return instruction.kind != INSTRUCTION_SETS_SP && !instruction_ends_path(instruction);
    }
}

static struct unwind_outlook search_from(struct unwinder *unwinder, u64 ip, bool is_interrupted,
                                         bool is_thorough)
{
    struct search search = {.unwinder = unwinder,
                            .open_count = 1,
                            .budget = MAX_INSTRUCTIONS,
                            .budget_after_call = is_thorough ? MAX_INSTRUCTIONS : MAX_AFTER_CALL};

    search.open[0] = (struct path){.ip = ip, .bp_popped_from = NOT_SAVED};
    if (!is_interrupted)
        pass_call(&search, &search.open[0]);
    for (size_t i = 0; i < search.open_count; i++) {
        for (bool goes_on = true; goes_on && search.budget;) {
            search.budget--;
            goes_on = follow(&search, &search.open[i]);
        }
    }
    return search.found;
}

/* Generated code is overwritten with no word to the kernel, so its bytes are part of the key. */
struct unwind_outlook unwind_look_ahead(struct unwinder *unwinder, u64 ip, bool is_interrupted,
                                        bool is_thorough)
{
    u64 address = ip - !is_interrupted, generation = unwinder->code->generation, code = 0;
    struct unwind_cached_outlook *entry =
        &unwinder->cache.outlooks[address % UNWIND_CACHED_OUTLOOKS];

    unwind_read_word(unwinder, ip, &code);
    if (entry->address != address || entry->generation != generation || entry->code != code ||
        entry->is_thorough < is_thorough)
        *entry = (struct unwind_cached_outlook){
            address, generation, code, search_from(unwinder, ip, is_interrupted, is_thorough),
            is_thorough};
    return entry->outlook;
}
