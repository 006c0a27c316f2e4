/*
 * The unwind table of one ELF file: for each file offset of its code, how to find the caller.
 *
 *     struct unwind_table
 *     struct unwind_rule rules[rule_count]
 *     u32 first_row[page_count + 1]     the first row that starts in or after each page
 *     u32 rows[row_count]               see unwind_row(); each holds until the next one starts
 */
#pragma once

#include "lib/types.h"

#define UNWIND_TABLE_MAGIC     0x31575442 /* "BTW1" */
#define UNWIND_TABLE_ALIGNMENT 4
#define UNWIND_PAGE_SIZE       ((u64)4096)
#define UNWIND_MAX_RULES       (1u << 20)

/* DWARF's numbers for the general registers, then what else a value can be based on. */
enum unwind_register {
    UNWIND_RAX,
    UNWIND_RDX,
    UNWIND_RCX,
    UNWIND_RBX,
    UNWIND_RSI,
    UNWIND_RDI,
    UNWIND_RBP,
    UNWIND_RSP,
    UNWIND_R8,
    UNWIND_REGISTER_COUNT = 16,
    UNWIND_CFA = UNWIND_REGISTER_COUNT,
    UNWIND_NOTHING,
};

enum unwind_rule_kind {
    UNWIND_RULE_NONE,
    UNWIND_RULE_CALL,         /* the rule's values give the caller's registers */
    UNWIND_RULE_SIGNAL,       /* a handler returns here, to a ucontext at the stack pointer */
    UNWIND_RULE_THREAD_ENTRY, /* no caller, at the top of the thread's first stack */
    UNWIND_RULE_TASK_ENTRY,   /* no caller, on a stack that a language runtime made */
    UNWIND_RULE_STACK_SWITCH, /* only the frame pointer leads on, perhaps to another stack */
    UNWIND_RULE_KIND_COUNT,
};

/* base + index * 8 + offset, or with `load` the word at that address plus `addend`. */
struct unwind_value {
    s32 offset;
    u8 base, index; /* enum unwind_register */
    u8 load;
    u8 addend;
};

enum unwind_shortcut_base {
    UNWIND_SHORTCUT_NONE,
    UNWIND_SHORTCUT_FROM_SP,
    UNWIND_SHORTCUT_FROM_BP,
};

/* Nearly every rule comes down to this: a CFA from rsp or rbp, and pushes just under it. */
struct unwind_shortcut {
    u32 cfa_offset;
    u8 base;                 /* enum unwind_shortcut_base */
    u8 reach;                /* how far under the CFA the lower of those two is */
    s8 bp_offset, bx_offset; /* from the CFA; 0 if the register is not saved */
};

struct unwind_rule {
    u32 kind; /* enum unwind_rule_kind */
    struct unwind_shortcut shortcut;
    struct unwind_value cfa, ip, sp, bp, bx;
};

struct unwind_table {
    u32 magic;
    u32 rule_count, row_count;
    u32 first_page, page_count; /* of the file */
    struct unwind_rule rules[];
};

_Static_assert(sizeof(struct unwind_rule) == 52 && sizeof(struct unwind_table) == 20,
               "the table has no padding");

static inline u32 unwind_row(u64 file_offset, u32 rule)
{
    return (u32)(file_offset % UNWIND_PAGE_SIZE) * UNWIND_MAX_RULES + rule;
}

/* The table in `bytes`, which must outlive it, or NULL if it is misaligned or malformed. */
const struct unwind_table *unwind_table_open(struct bytes bytes);

/* NULL, or a rule of kind UNWIND_RULE_NONE, where the code has none. */
const struct unwind_rule *unwind_table_find(const struct unwind_table *table, u64 file_offset);
