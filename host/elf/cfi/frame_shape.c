#include "host/elf/cfi/frame_shape.h"

#include <string.h>

#define WORD      ((s32)sizeof(u64))
#define MAX_DEPTH (1 << 28)

static bool is_callee_saved(u8 number)
{
    return number == UNWIND_RBX || number == UNWIND_RBP ||
           (number >= UNWIND_R12 && number < UNWIND_REGISTER_COUNT);
}

static s64 depth_of_saved(const struct frame_shape *shape, size_t number)
{
    return (s64)shape->saved[number] * WORD;
}

/* What rsp has passed is restored, or was pushed only as an argument or to align the stack. */
static bool set_depth(struct frame_shape *shape, s64 depth)
{
    if (depth < 0 || depth > MAX_DEPTH)
        return false;
    shape->depth = (s32)depth;
    for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++) {
        if (depth_of_saved(shape, i) > depth)
            shape->saved[i] = 0;
    }
    shape->has_frame_pointer &= shape->saved[UNWIND_RBP] != 0;
    return true;
}

static bool deepen(struct frame_shape *shape, s64 distance)
{
    return shape->depth == SHAPE_UNKNOWN_DEPTH || set_depth(shape, shape->depth + distance);
}

static bool push(struct frame_shape *shape, u8 number)
{
    if (!deepen(shape, WORD))
        return false;
    if (is_callee_saved(number) && !shape->saved[number] && shape->depth % WORD == 0 &&
        shape->depth / WORD <= UINT8_MAX)
        shape->saved[number] = (u8)(shape->depth / WORD);
    return true;
}

static bool pop(struct frame_shape *shape, u8 number)
{
    if (is_callee_saved(number) && !shape->saved[number])
        return false;
    if (number == UNWIND_RBP && shape->has_frame_pointer &&
        shape->depth != depth_of_saved(shape, UNWIND_RBP))
        return false;
    return deepen(shape, -WORD);
}

static bool set_sp_from_bp(struct frame_shape *shape, s32 offset)
{
    return shape->has_frame_pointer && set_depth(shape, depth_of_saved(shape, UNWIND_RBP) - offset);
}

static bool overwrite_bp(struct frame_shape *shape)
{
    shape->has_frame_pointer = false;
    return shape->saved[UNWIND_RBP] && shape->depth != SHAPE_UNKNOWN_DEPTH;
}

bool shape_apply(struct frame_shape *shape, struct unwind_instruction instruction)
{
    switch (instruction.kind) {
    case INSTRUCTION_PUSH:
        return push(shape, instruction.operand);
    case INSTRUCTION_POP:
        return pop(shape, instruction.operand);
    case INSTRUCTION_ADD_TO_SP:
        return deepen(shape, -(s64)instruction.value);
    case INSTRUCTION_SP_FROM_BP:
        return set_sp_from_bp(shape, instruction.value);
    case INSTRUCTION_LEAVE:
        return set_sp_from_bp(shape, 0) && pop(shape, UNWIND_RBP);
    case INSTRUCTION_SETS_SP:
        shape->depth = SHAPE_UNKNOWN_DEPTH;
        return shape->has_frame_pointer;
    case INSTRUCTION_BP_FROM_SP:
        if (!overwrite_bp(shape))
            return false;
        /* Anywhere else it is a pointer like any other, which unseen instructions may change. */
        shape->has_frame_pointer =
            shape->saved[UNWIND_RBP] == 1 && (s64)shape->depth - instruction.value == WORD;
        return true;
    case INSTRUCTION_ADD_TO_BP:
    case INSTRUCTION_SETS_BP:
        return overwrite_bp(shape);
    case INSTRUCTION_RETURN:
        return shape_is_at_entry(shape);
    default:
        return instruction.kind != INSTRUCTION_INVALID;
    }
}

bool shapes_agree(const struct frame_shape *a, const struct frame_shape *b)
{
    return a->has_frame_pointer == b->has_frame_pointer &&
           (a->has_frame_pointer || a->depth == b->depth) &&
           memcmp(a->saved, b->saved, sizeof(a->saved)) == 0;
}

bool shape_is_at_entry(const struct frame_shape *shape)
{
    return shape->depth == 0;
}

bool shape_is_aligned(const struct frame_shape *shape)
{
    return shape->has_frame_pointer || shape->depth % (2 * WORD) == WORD;
}

struct cfi_rule shape_rule(const struct frame_shape *shape)
{
    struct cfi_rule rule = cfi_rule_after_call();

    rule.rule.cfa = shape->has_frame_pointer ? cfi_value(UNWIND_RBP, 2 * WORD)
                                             : cfi_value(UNWIND_RSP, shape->depth + WORD);
    for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++) {
        if (shape->saved[i])
            *cfi_callee_saved(&rule, i) = cfi_saved_at(UNWIND_CFA, -(shape->saved[i] + 1) * WORD);
    }
    rule.supplement.flags = UNWIND_DERIVED;
    return rule;
}
