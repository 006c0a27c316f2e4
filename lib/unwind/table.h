/*
 * The unwind table of one ELF file: for each file offset of its code, how to find the caller.
 *
 *     struct unwind_table
 *     struct unwind_rule rules[rule_count]
 *     u32 first_row[page_count + 1]     the first row that starts in or after each page
 *     u32 rows[row_count]               see unwind_row(); each holds until the next one starts
 *
 * Flashed boards refuse a table with any other layout, or with a new kind of rule. What has been
 * added since lies in rules that no row names, and in values that those boards do not read.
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
    UNWIND_R12 = 12,
    UNWIND_R14 = 14,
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
    UNWIND_RULE_STACK_SWITCH, /* the caller may be on another stack, anywhere */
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

#define UNWIND_HIGH_COUNT (UNWIND_REGISTER_COUNT - UNWIND_R12)
#define UNWIND_PATH_STEPS 3

enum unwind_flag {
    UNWIND_DERIVED = 1, /* from the instructions, as the file has no rule there */
    UNWIND_INTERRUPTS =
        2,              /* the caller made no call: its address is that of its next instruction */
    UNWIND_PLANTED = 4, /* the return address into this code follows no call */
};

struct unwind_supplement {
    struct unwind_value high[UNWIND_HIGH_COUNT]; /* the caller's r12 to r15 */
    u32 flags;                                   /* enum unwind_flag */
    u32 unused;
};

/*
 * The return address is at the end of the path, less `depth`. In each step, UNWIND_CFA stands for
 * the one before. With a first step from UNWIND_NOTHING, the frame pointer is the best guess.
 */
struct unwind_switch {
    struct unwind_value path[UNWIND_PATH_STEPS], depth, bp;
};

/* The first rule is of kind UNWIND_RULE_NONE. Each of that kind supplements the one after it. */
struct unwind_rule {
    u32 kind; /* enum unwind_rule_kind */
    struct unwind_shortcut shortcut;
    union {
        struct {
            struct unwind_value cfa, ip, sp, bp, bx;
        };
        struct unwind_switch stack_switch;
        struct unwind_supplement supplement;
    };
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

/* For a table's rule of any kind but UNWIND_RULE_NONE. NULL if it leaves r12 to r15 alone. */
static inline const struct unwind_supplement *unwind_supplement_of(const struct unwind_rule *rule)
{
    return rule[-1].kind == UNWIND_RULE_NONE ? &rule[-1].supplement : NULL;
}

static inline u32 unwind_rule_flags(const struct unwind_rule *rule)
{
    const struct unwind_supplement *supplement = unwind_supplement_of(rule);

    return supplement ? supplement->flags : 0;
}

/* The table in `bytes`, which must outlive it, or NULL if it is misaligned or malformed. */
const struct unwind_table *unwind_table_open(struct bytes bytes);

/* NULL, or a rule of kind UNWIND_RULE_NONE, where the code has none. */
const struct unwind_rule *unwind_table_find(const struct unwind_table *table, u64 file_offset);
