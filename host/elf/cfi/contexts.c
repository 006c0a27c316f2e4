#include "host/elf/cfi/contexts.h"

#include <string.h>

/* glibc's __start_context: mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi */
static const u8 context_end[] = {0x48, 0x89, 0xdc, 0x48, 0x8b, 0x3c, 0x24, 0x48, 0x85, 0xff};

/* makecontext() plants its first address, so the rule that counts is that of the byte before. */
static void add_start(struct cfi_builder *builder, u64 offset)
{
    struct cfi_rule rule = cfi_rule_of_kind(UNWIND_RULE_TASK_ENTRY);

    cfi_begin_function_at_offset(builder, offset - 1, 1);
    rule.supplement.flags = UNWIND_PLANTED;
    cfi_add_row(builder, offset - 1, &rule);
}

void cfi_add_context_starts(struct cfi_builder *builder)
{
    for (size_t i = 0, count = builder->functions.count; i < count; i++) {
        struct cfi_extent function = builder->functions.items[i];

        if (!function.start || function.end - function.start < sizeof(context_end) ||
            memcmp(builder->file.data + function.start, context_end, sizeof(context_end)) != 0)
            continue;

        /* Its own rules take no account of the switch, and would find a caller that is none. */
        struct cfi_rule rule = cfi_rule_of_kind(UNWIND_RULE_TASK_ENTRY);

        builder->functions.items[i].row_count = 0;
        cfi_begin_function_at_offset(builder, function.start, function.end - function.start);
        cfi_add_row(builder, function.start, &rule);
        add_start(builder, function.start);
    }
}
