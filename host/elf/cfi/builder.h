/* Gathers the rules of a file's functions, in any order, and lays them out as an unwind table. */
#pragma once

#include <elf.h>

#include "host/util/memory.h"
#include "lib/unwind/table.h"

struct cfi_row {
    u64 file_offset;
    u32 rule;
};

struct cfi_extent {
    u64 start, end; /* in the file */
    size_t first_row, row_count;
};

/* Zero it, then set `file_size` and `segments`. */
struct cfi_builder {
    size_t file_size;
    ARRAY(Elf64_Phdr) segments; /* executable, and wholly in the file */

    ARRAY(struct cfi_extent) functions;
    ARRAY(struct cfi_row) rows;
    u64 address_to_offset; /* of the current function */

    ARRAY(struct unwind_rule) rules; /* each once */
    u32 *rule_slots;                 /* a hash table of indexes into `rules`, plus 1 */
    size_t slot_count;
};

/* False if those addresses are not code. Of two functions that start together, the first wins. */
bool cfi_begin_function(struct cfi_builder *builder, u64 address, u64 size);

/* Gives the current function a rule from `address` on. False if that is past its end. */
bool cfi_add_row(struct cfi_builder *builder, u64 address, const struct unwind_rule *rule);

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

/* The rule at a function's first instruction. */
static inline struct unwind_rule cfi_rule_after_call(void)
{
    return (struct unwind_rule){
        .kind = UNWIND_RULE_CALL,
        .cfa = cfi_value(UNWIND_RSP, sizeof(u64)),
        .ip = cfi_saved_at(UNWIND_CFA, -(s32)sizeof(u64)),
        .sp = cfi_value(UNWIND_CFA, 0),
        .bp = cfi_value(UNWIND_RBP, 0),
        .bx = cfi_value(UNWIND_RBX, 0),
    };
}

static inline bool cfi_values_equal(struct unwind_value a, struct unwind_value b)
{
    return a.offset == b.offset && a.base == b.base && a.index == b.index && a.load == b.load &&
           a.addend == b.addend;
}
