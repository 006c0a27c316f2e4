/* Gathers the rules of a file's functions, in any order, and lays them out as an unwind table. */
#pragma once

#include <elf.h>

#include "host/util/memory.h"
#include "lib/unwind/table.h"

struct cfi_rule {
    struct unwind_rule rule;
    struct unwind_supplement supplement;
};

struct cfi_row {
    u64 file_offset;
    u32 rule;
};

struct cfi_span {
    u64 start, end; /* in the file */
};

struct cfi_extent {
    u64 start, end; /* in the file */
    size_t first_row, row_count;
};

typedef ARRAY(struct cfi_row) cfi_row_list;

/* Zero it, then set `file`, `segments` and `code`. */
struct cfi_builder {
    struct bytes file;
    ARRAY(Elf64_Phdr) segments;  /* executable, and wholly in the file */
    ARRAY(struct cfi_span) code; /* what of them is instructions, in order */

    ARRAY(struct cfi_extent) functions;
    size_t sorted_count;
    cfi_row_list rows;
    u64 address_to_offset; /* of the current function */

    ARRAY(struct cfi_rule) rules; /* each once */
    u32 *rule_slots;              /* a hash table of indexes into `rules`, plus 1 */
    size_t slot_count;
};

/* False if those addresses are not code. Of two functions that start together, the first wins. */
bool cfi_begin_function(struct cfi_builder *builder, u64 address, u64 size);

/* The same for bytes that are known to be code. Its rows go by file offset too. */
void cfi_begin_function_at_offset(struct cfi_builder *builder, u64 offset, u64 size);

/* Gives the current function a rule from `address` on. False if that is past its end. */
bool cfi_add_row(struct cfi_builder *builder, u64 address, const struct cfi_rule *rule);

/* Leaves it with no rule from `address` on. */
void cfi_end_rules(struct cfi_builder *builder, u64 address);

/* The current function's bytes from `address` on; none if that is outside it. */
struct bytes cfi_code_at(const struct cfi_builder *builder, u64 address);

/* Puts `functions` in the order of the file. */
void cfi_sort_functions(struct cfi_builder *builder);

/* Appends the table and releases the builder. */
void cfi_finish(struct cfi_builder *builder, struct buffer *table);

static inline struct unwind_value cfi_value(u8 base, s32 offset)
{
    return (struct unwind_value){.offset = offset, .base = base, .index = UNWIND_NOTHING};
}

static inline struct unwind_value cfi_saved_at(u8 base, s32 offset)
{
    struct unwind_value value = cfi_value(base, offset);

    value.load = true;
    return value;
}

static inline struct cfi_rule cfi_rule_of_kind(enum unwind_rule_kind kind)
{
    struct cfi_rule rule = {.rule.kind = kind};

    for (int i = 0; i < UNWIND_HIGH_COUNT; i++)
        rule.supplement.high[i] = cfi_value((u8)(UNWIND_R12 + i), 0);
    return rule;
}

/* The rule at a function's first instruction. */
static inline struct cfi_rule cfi_rule_after_call(void)
{
    struct cfi_rule plain = cfi_rule_of_kind(UNWIND_RULE_CALL);

    plain.rule.cfa = cfi_value(UNWIND_RSP, sizeof(u64));
    plain.rule.ip = cfi_saved_at(UNWIND_CFA, -(s32)sizeof(u64));
    plain.rule.sp = cfi_value(UNWIND_CFA, 0);
    plain.rule.bp = cfi_value(UNWIND_RBP, 0);
    plain.rule.bx = cfi_value(UNWIND_RBX, 0);
    return plain;
}

/* Where a rule has the caller's value of a register; NULL unless that is callee-saved. */
static inline struct unwind_value *cfi_callee_saved(struct cfi_rule *rule, u64 number)
{
    if (number >= UNWIND_R12 && number < UNWIND_REGISTER_COUNT)
        return &rule->supplement.high[number - UNWIND_R12];
    if (number == UNWIND_RBP)
        return &rule->rule.bp;
    return number == UNWIND_RBX ? &rule->rule.bx : NULL;
}

static inline bool cfi_values_equal(struct unwind_value a, struct unwind_value b)
{
    return a.offset == b.offset && a.base == b.base && a.index == b.index && a.load == b.load &&
           a.addend == b.addend;
}
