/*
 * Nothing says where these functions start, which calls return, or where a switch jumps. So each
 * piece of code is tried with a supposed shape of frame, which is followed along every path. A path
 * that returns, or meets known code, either confirms the supposition or refutes it. What is refuted
 * or stays in doubt gets no rule.
 */

#include "host/elf/cfi/derive.h"

#include <stdlib.h>
#include <string.h>

#include "host/elf/cfi/frame_shape.h"

#define ENTRY_SHAPE        1u
#define FUNCTION_ALIGNMENT 16
#define MAX_PADDING        64
#define MAX_NESTING        2000 /* of calls along one path */
#define MAX_SWITCHES       4    /* whose cases may lie at one place */
#define STEPS_EACH_BYTE    8    /* a forged file could have us try the same code without end */

/* mov $15, %rax; syscall. The walker knows this signal trampoline, if it has no rule. */
static const u8 signal_return[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};

enum mark {
    IS_CALLED = 1,
    IS_POINTED_TO = 2,
    NEVER_RETURNS = 4,
};

/* A byte of code with no rule. */
struct spot {
    u32 shape : 28; /* before the instruction that starts here: its index, plus 1 */
    u32 marks : 4;
};

struct gap {
    u64 start, end;
    struct spot *spots;
};

/*
 * What ties a path to other code: the oldest shape that it met and agreed with. The lower, the more
 * it settles, so the verdict on several paths is the lowest of theirs.
 */
typedef u32 verdict;
#define REFUTED   0u
#define CONFIRMED ENTRY_SHAPE
#define UNDECIDED UINT32_MAX

struct lead {
    u64 offset;
    u32 shape;
};

struct analysis {
    struct cfi_builder *builder;
    ARRAY(struct gap) gaps;
    ARRAY(struct frame_shape) shapes;     /* the first is that of an entry */
    ARRAY(struct spot *) trail;           /* what was given a shape, so that it can be taken back */
    ARRAY(struct lead) branches, sequels; /* still to be followed; a sequel comes after a call */
    bool is_sure;                         /* what is being tried is an entry that something calls */
    u64 steps_left;
};

#define MAX_SHAPES BIT(24)

static struct spot *spot_at(const struct analysis *analysis, u64 offset)
{
    for (size_t low = 0, high = analysis->gaps.count; low < high;) {
        size_t middle = (low + high) / 2;
        const struct gap *gap = &analysis->gaps.items[middle];

        if (offset < gap->start)
            high = middle;
        else if (offset >= gap->end)
            low = middle + 1;
        else
            return &gap->spots[offset - gap->start];
    }
    return NULL;
}

static struct bytes code_at(const struct analysis *analysis, u64 offset)
{
    struct bytes file = analysis->builder->file;

    return (struct bytes){file.data + offset, file.size - offset};
}

static struct unwind_instruction instruction_at(const struct analysis *analysis, u64 offset)
{
    return unwind_decode(code_at(analysis, offset));
}

static const struct frame_shape *shape_of(const struct analysis *analysis, u32 shape)
{
    return &analysis->shapes.items[shape - 1];
}

static bool has_mark(const struct analysis *analysis, u64 offset, enum mark mark)
{
    const struct spot *spot = spot_at(analysis, offset);

    return spot && spot->marks & mark;
}

static void set_mark(struct analysis *analysis, u64 offset, enum mark mark)
{
    struct spot *spot = spot_at(analysis, offset);

    if (spot)
        spot->marks |= mark % 16;
}

static bool is_padding(struct unwind_instruction instruction)
{
    return instruction.kind == INSTRUCTION_NOP || instruction.kind == INSTRUCTION_TRAP;
}

static void add_gap(struct analysis *analysis, u64 start, u64 end)
{
    for (u64 offset = start; offset < end;) {
        struct unwind_instruction instruction = instruction_at(analysis, offset);

        if (!is_padding(instruction)) {
            *array_push(&analysis->gaps) = (struct gap){offset, end, NULL};
            return;
        }
        offset += instruction.size;
    }
}

/* Returns their size in all. */
static u64 find_gaps(struct analysis *analysis)
{
    const struct cfi_builder *builder = analysis->builder;
    const struct cfi_span *code = builder->code.items;
    size_t next = 0;
    u64 covered = 0, size = 0;

    cfi_sort_functions(analysis->builder);
    for (size_t i = 0; i < builder->code.count; i++) {
        covered = MAX(covered, code[i].start);
        for (; next < builder->functions.count; next++) {
            const struct cfi_extent *function = &builder->functions.items[next];

            if (function->start >= code[i].end)
                break;
            add_gap(analysis, covered, function->start);
            covered = MAX(covered, function->end);
        }
        add_gap(analysis, covered, code[i].end);
        covered = MAX(covered, code[i].end);
    }
    for (size_t i = 0; i < analysis->gaps.count; i++)
        size += analysis->gaps.items[i].end - analysis->gaps.items[i].start;
    return size;
}

u64 cfi_uncovered_size(struct cfi_builder *builder)
{
    struct analysis analysis = {.builder = builder};
    u64 size = find_gaps(&analysis);

    free(analysis.gaps.items);
    return size;
}

static void mark_targets(struct analysis *analysis, const struct gap *gap)
{
    for (u64 offset = gap->start; offset < gap->end;) {
        struct unwind_instruction instruction = instruction_at(analysis, offset);

        if (instruction.kind == INSTRUCTION_CALL)
            set_mark(analysis, instruction_target(instruction, offset), IS_CALLED);
        if (instruction.kind == INSTRUCTION_ADDRESS)
            set_mark(analysis, instruction_target(instruction, offset), IS_POINTED_TO);
        offset += instruction.size;
    }
}

/* A call that only padding parts from the next function does not return. */
static void mark_dead_ends(struct analysis *analysis, const struct gap *gap)
{
    u64 callee = 0;

    for (u64 offset = gap->start; offset < gap->end;) {
        struct unwind_instruction instruction = instruction_at(analysis, offset);

        if (callee && gap->spots[offset - gap->start].marks & IS_CALLED)
            set_mark(analysis, callee, NEVER_RETURNS);
        if (instruction.kind != INSTRUCTION_NOP)
            callee =
                instruction.kind == INSTRUCTION_CALL ? instruction_target(instruction, offset) : 0;
        offset += instruction.size;
    }
}

static bool starts_known_function(const struct analysis *analysis, u64 offset)
{
    const struct cfi_builder *builder = analysis->builder;

    for (size_t low = 0, high = builder->functions.count; low < high;) {
        size_t middle = (low + high) / 2;

        if (builder->functions.items[middle].start == offset)
            return true;
        if (builder->functions.items[middle].start > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return false;
}

static verdict verdict_of(bool agrees)
{
    return agrees ? CONFIRMED : REFUTED;
}

/* 0 if there are too many. */
static u32 add_shape(struct analysis *analysis, struct frame_shape shape)
{
    if (analysis->shapes.count == MAX_SHAPES)
        return 0;
    *array_push(&analysis->shapes) = shape;
    return (u32)analysis->shapes.count;
}

static u32 shape_after(struct analysis *analysis, u32 before, struct unwind_instruction instruction)
{
    struct frame_shape shape = *shape_of(analysis, before);

    if (!shape_apply(&shape, instruction))
        return 0;
    if (shape.depth == shape_of(analysis, before)->depth &&
        shapes_agree(&shape, shape_of(analysis, before)))
        return before;
    return add_shape(analysis, shape);
}

static bool is_signal_return(const struct analysis *analysis, u64 offset)
{
    struct bytes code = code_at(analysis, offset);

    return code.size >= sizeof(signal_return) &&
           memcmp(code.data, signal_return, sizeof(signal_return)) == 0;
}

/* A compiler leaves the stack unaligned only for a callee of its own that it knows not to mind. */
static verdict reach_call(struct analysis *analysis, struct lead sequel, u64 callee)
{
    bool may_return = !has_mark(analysis, callee, NEVER_RETURNS);

    if (!shape_is_aligned(shape_of(analysis, sequel.shape)) && !analysis->is_sure &&
        !(may_return && spot_at(analysis, callee)))
        return REFUTED;
    if (may_return)
        *array_push(&analysis->sequels) = sequel;
    return UNDECIDED;
}

/* Follows one path as far as a call. */
static verdict follow(struct analysis *analysis, struct lead lead, u64 start)
{
    for (;;) {
        struct spot *spot = spot_at(analysis, lead.offset);
        const struct frame_shape *shape = shape_of(analysis, lead.shape);

        /* Other code with rules is a function's cold part, or one of a PLT's entries. */
        if (!spot && !starts_known_function(analysis, lead.offset))
            return UNDECIDED;
        if (!spot || (spot->marks & IS_CALLED && lead.offset != start))
            return verdict_of(shape_is_at_entry(shape));
        if (spot->shape && !shapes_agree(shape, shape_of(analysis, spot->shape)))
            return REFUTED;
        if (spot->shape)
            return spot->shape;
        if (!analysis->steps_left || is_signal_return(analysis, lead.offset))
            return REFUTED;

        struct unwind_instruction instruction = instruction_at(analysis, lead.offset);
        u64 target = instruction_target(instruction, lead.offset);

        analysis->steps_left--;
        spot->shape = lead.shape % BIT(28);
        *array_push(&analysis->trail) = spot;
        lead = (struct lead){lead.offset + instruction.size,
                             shape_after(analysis, lead.shape, instruction)};
        if (!lead.shape)
            return REFUTED;
        switch (instruction.kind) {
        case INSTRUCTION_RETURN:
            return CONFIRMED;
        case INSTRUCTION_TAIL_CALL:
            return shape_is_at_entry(shape_of(analysis, lead.shape)) ? CONFIRMED : UNDECIDED;
        case INSTRUCTION_JUMP:
            lead.offset = target;
            break;
        case INSTRUCTION_BRANCH:
            *array_push(&analysis->branches) = (struct lead){target, lead.shape};
            break;
        case INSTRUCTION_CALL:
        case INSTRUCTION_INDIRECT_CALL:
            return reach_call(analysis, lead, instruction.kind == INSTRUCTION_CALL ? target : 0);
        default:
            if (instruction_ends_path(instruction))
                return UNDECIDED;
        }
    }
}

static void take_back(struct analysis *analysis, size_t kept)
{
    while (analysis->trail.count > kept)
        analysis->trail.items[--analysis->trail.count]->shape = 0;
}

/* A function that never returns has no proof. A pointer to it, or a prologue, has to do. */
static bool looks_like_entry(const struct analysis *analysis, u64 offset)
{
    struct unwind_instruction first = instruction_at(analysis, offset);
    struct frame_shape shape = {0};

    if (has_mark(analysis, offset, IS_POINTED_TO))
        return true;
    return first.kind == INSTRUCTION_PUSH && first.operand < UNWIND_REGISTER_COUNT &&
           shape_apply(&shape, first) && shape.saved[first.operand];
}

static u64 past_nops(const struct analysis *analysis, u64 start)
{
    u64 offset = start;

    while (offset - start < MAX_PADDING && spot_at(analysis, offset)) {
        struct unwind_instruction instruction = instruction_at(analysis, offset);

        if (instruction.kind != INSTRUCTION_NOP)
            break;
        offset += instruction.size;
    }
    return offset;
}

static verdict attempt(struct analysis *analysis, struct lead lead, unsigned nesting);

/* Tries the code after a call. If that is plainly something else, the call does not return. */
static verdict attempt_sequel(struct analysis *analysis, struct lead sequel, unsigned nesting)
{
    u64 offset = past_nops(analysis, sequel.offset);
    const struct spot *spot = spot_at(analysis, offset);
    size_t kept = analysis->trail.count;

    if (!spot || spot->marks & IS_CALLED ||
        (spot->shape &&
         !shapes_agree(shape_of(analysis, spot->shape), shape_of(analysis, sequel.shape))))
        return UNDECIDED;

    verdict found = attempt(analysis, sequel, nesting + 1);

    if ((found != UNDECIDED && found != REFUTED) || !looks_like_entry(analysis, offset))
        return found;
    take_back(analysis, kept);
    return UNDECIDED;
}

/*
 * Gives shapes to all that `lead` leads to, unless that is refuted. What follows a call is tried
 * apart, since the call may never return: to refute that refutes only what is still in doubt.
 */
static verdict attempt(struct analysis *analysis, struct lead lead, unsigned nesting)
{
    size_t kept = analysis->trail.count, first_sequel = analysis->sequels.count;
    u32 own = add_shape(analysis, *shape_of(analysis, lead.shape));
    verdict result = own && nesting < MAX_NESTING ? UNDECIDED : REFUTED;
    bool has_bad_sequel = false;

    analysis->branches.count = 0;
    *array_push(&analysis->branches) = (struct lead){lead.offset, own};
    while (analysis->branches.count && result != REFUTED) {
        struct lead branch = analysis->branches.items[--analysis->branches.count];
        verdict found = follow(analysis, branch, lead.offset);

        result = MIN(result, found);
    }
    for (size_t i = first_sequel; i < analysis->sequels.count && result != REFUTED; i++) {
        verdict found = attempt_sequel(analysis, analysis->sequels.items[i], nesting);

        if (found == REFUTED)
            has_bad_sequel = true;
        else
            result = MIN(result, found);
    }
    analysis->sequels.count = first_sequel;
    if (result != REFUTED && result >= own) /* it met only itself */
        result = has_bad_sequel && nesting ? REFUTED : UNDECIDED;
    if (result == REFUTED)
        take_back(analysis, kept);
    return result;
}

static bool try_shape(struct analysis *analysis, u64 offset, u32 shape, bool needs_proof)
{
    analysis->is_sure = has_mark(analysis, offset, IS_CALLED);
    if (attempt(analysis, (struct lead){offset, shape}, 0) == UNDECIDED && needs_proof)
        take_back(analysis, 0);
    analysis->trail.count = 0;
    return spot_at(analysis, offset)->shape;
}

static void try_called_functions(struct analysis *analysis, const struct gap *gap)
{
    for (u64 i = 0; i < gap->end - gap->start; i++) {
        if (gap->spots[i].marks & IS_CALLED && !gap->spots[i].shape)
            try_shape(analysis, gap->start + i, ENTRY_SHAPE, false);
    }
}

/* Code that nothing was seen to lead to is a case of a recent switch, or another function. */
static void try_the_rest(struct analysis *analysis, const struct gap *gap)
{
    u32 switches[MAX_SWITCHES] = {0};
    size_t switch_count = 0;
    bool may_start = true;

    for (u64 offset = gap->start; offset < gap->end;) {
        struct unwind_instruction instruction = instruction_at(analysis, offset);
        const struct spot *spot = &gap->spots[offset - gap->start];

        if (may_start && !spot->shape && !is_padding(instruction)) {
            for (size_t i = 1; i <= MIN(switch_count, MAX_SWITCHES) && !spot->shape; i++)
                try_shape(analysis, offset, switches[(switch_count - i) % MAX_SWITCHES], true);
            if (!spot->shape)
                try_shape(analysis, offset, ENTRY_SHAPE, !looks_like_entry(analysis, offset));
        }
        if (spot->marks & IS_CALLED)
            switch_count = 0;
        if (instruction.kind == INSTRUCTION_INDIRECT_JUMP && spot->shape &&
            !shape_is_at_entry(shape_of(analysis, spot->shape)))
            switches[switch_count++ % MAX_SWITCHES] = spot->shape;
        if (instruction.kind != INSTRUCTION_NOP)
            may_start = instruction_ends_path(instruction) || instruction.kind == INSTRUCTION_CALL;
        offset += instruction.size;
        may_start |= instruction.kind == INSTRUCTION_NOP && offset % FUNCTION_ALIGNMENT == 0;
    }
}

static void add_rows(const struct analysis *analysis, const struct gap *gap)
{
    struct cfi_builder *builder = analysis->builder;
    u64 described = gap->start;
    u32 last = 0;

    cfi_begin_function_at_offset(builder, gap->start, gap->end - gap->start);
    for (u64 offset = gap->start; offset < gap->end; offset++) {
        u32 shape = gap->spots[offset - gap->start].shape;

        if (shape && shape != last) {
            struct cfi_rule rule = shape_rule(shape_of(analysis, shape));

            cfi_add_row(builder, offset, &rule);
        }
        if (shape) {
            described = offset + instruction_at(analysis, offset).size;
            last = shape;
        } else if (offset == described) {
            cfi_end_rules(builder, offset);
            last = 0;
        }
    }
}

static void for_each_gap(struct analysis *analysis,
                         void (*visit)(struct analysis *, const struct gap *))
{
    for (size_t i = 0; i < analysis->gaps.count; i++)
        visit(analysis, &analysis->gaps.items[i]);
}

void cfi_derive(struct cfi_builder *builder)
{
    struct analysis analysis = {.builder = builder};

    (void)array_push(&analysis.shapes);
    analysis.steps_left = find_gaps(&analysis) * STEPS_EACH_BYTE;
    for (size_t i = 0; i < analysis.gaps.count; i++) {
        struct gap *gap = &analysis.gaps.items[i];

        gap->spots = xcalloc(gap->end - gap->start, sizeof(struct spot));
    }
    for_each_gap(&analysis, mark_targets);
    for_each_gap(&analysis, mark_dead_ends);
    for_each_gap(&analysis, try_called_functions);
    for_each_gap(&analysis, try_the_rest);
    for (size_t i = 0; i < analysis.gaps.count; i++) {
        add_rows(&analysis, &analysis.gaps.items[i]);
        free(analysis.gaps.items[i].spots);
    }
    free(analysis.gaps.items);
    free(analysis.shapes.items);
    free(analysis.trail.items);
    free(analysis.branches.items);
    free(analysis.sequels.items);
}
