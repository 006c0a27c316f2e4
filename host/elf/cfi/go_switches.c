#include "host/elf/cfi/go_switches.h"

#include "lib/unwind/instruction.h"

#define WORD ((s32)sizeof(u64))

/* These hold from Go 1.18 to 1.20. Later, each function that switches keeps a frame pointer. */
#define G_STACK_TOP   8
#define G_THREAD      48
#define G_SAVED_SP    56
#define THREAD_USER_G 192
#define CGO_DEPTH     40 /* in asmcgocall's frame on the system stack */
#define CGO_G         48

/* A function that has a frame saves rbp at the top of it. */
struct cfi_rule go_rule_for_frame(u32 size)
{
    struct cfi_rule plain = cfi_rule_after_call();

    plain.rule.cfa.offset = (s32)(size + sizeof(u64));
    if (size)
        plain.rule.bp = cfi_saved_at(UNWIND_CFA, -2 * WORD);
    return plain;
}

static struct cfi_rule by_path(struct unwind_value first, struct unwind_value second,
                               struct unwind_value third)
{
    struct cfi_rule way = cfi_rule_of_kind(UNWIND_RULE_STACK_SWITCH);

    way.rule.stack_switch = (struct unwind_switch){
        {first, second, third}, cfi_value(UNWIND_NOTHING, 0), cfi_value(UNWIND_RBP, 0)};
    return way;
}

static struct cfi_rule by_address(struct unwind_value slot)
{
    return by_path(slot, cfi_value(UNWIND_CFA, 0), cfi_value(UNWIND_CFA, 0));
}

static struct cfi_rule by_frame_pointer(void)
{
    struct cfi_rule way = by_address(cfi_value(UNWIND_RBP, WORD));

    way.rule.stack_switch.bp = cfi_saved_at(UNWIND_CFA, -WORD);
    return way;
}

/* A callback may move the goroutine's stack, so asmcgocall keeps only how deep it was. */
static struct cfi_rule back_from_c(void)
{
    struct cfi_rule way = by_path(cfi_saved_at(UNWIND_RSP, CGO_G),
                                  cfi_saved_at(UNWIND_CFA, G_STACK_TOP), cfi_value(UNWIND_CFA, 0));

    way.rule.stack_switch.depth = cfi_saved_at(UNWIND_RSP, CGO_DEPTH);
    return way;
}

static struct cfi_rule rule_while_away(const struct go_switcher *switcher, bool is_call)
{
    if (switcher->kind == GO_SWITCH_TO_SYSTEM)
        return by_path(cfi_saved_at(UNWIND_R14, G_THREAD), cfi_saved_at(UNWIND_CFA, THREAD_USER_G),
                       cfi_saved_at(UNWIND_CFA, G_SAVED_SP));
    if (switcher->kind != GO_SWITCH_TO_C || !is_call)
        return by_address(cfi_value(UNWIND_NOTHING, 0));
    /* Its second half serves a caller that is on the system stack already. */
    return switcher->has_returned ? by_address(cfi_saved_at(UNWIND_RSP, CGO_DEPTH)) : back_from_c();
}

static struct cfi_rule rule_before(const struct go_switcher *switcher,
                                   struct unwind_instruction next, u32 frame_size)
{
    if (switcher->kind == GO_SWITCH_FOR_GOOD && switcher->has_switched)
        return cfi_rule_of_kind(UNWIND_RULE_TASK_ENTRY);
    if (switcher->has_frame_pointer)
        return by_frame_pointer();
    if (!switcher->has_switched || next.kind == INSTRUCTION_RETURN)
        return go_rule_for_frame(frame_size);
    return rule_while_away(switcher, next.kind == INSTRUCTION_INDIRECT_CALL);
}

static void pass(struct go_switcher *switcher, struct unwind_instruction done, bool is_in_table)
{
    switch (done.kind) {
    case INSTRUCTION_BP_FROM_SP:
        switcher->has_frame_pointer = true;
        break;
    case INSTRUCTION_POP:
    case INSTRUCTION_SETS_BP:
        if (switcher->has_frame_pointer && switcher->kind != GO_SWITCH_FOR_GOOD &&
            (done.kind == INSTRUCTION_SETS_BP || done.operand == UNWIND_RBP))
            switcher->has_frame_pointer = switcher->has_switched = false;
        break;
    case INSTRUCTION_ADD_TO_SP:
        switcher->has_switched |= !is_in_table;
        break;
    case INSTRUCTION_SETS_SP:
        switcher->has_switched = true;
        break;
    case INSTRUCTION_RETURN:
        *switcher = (struct go_switcher){.kind = switcher->kind, .has_returned = true};
        break;
    default:
        break;
    }
}

void go_add_switch_rows(struct cfi_builder *builder, struct go_switcher *switcher, u64 address,
                        u64 size, u32 frame_size)
{
    for (u64 done = 0; done < size;) {
        struct unwind_instruction next = unwind_decode(cfi_code_at(builder, address + done));
        struct cfi_rule rule = rule_before(switcher, next, frame_size);

        if (!cfi_add_row(builder, address + done, &rule))
            return;
        done += next.size;
        pass(switcher, next, done == size);
    }
}
