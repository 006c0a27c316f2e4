#include "host/elf/cfi/go.h"

#include "host/elf/cfi/go_switches.h"
#include "host/elf/cfi/numbers.h"
#include "host/elf/go_format.h"

#define FLAG_TOP_FRAME BIT(0)
#define FLAG_WRITES_SP BIT(1)

struct go_table {
    struct bytes bytes;
    struct go_header header;
};

static u64 field(const struct go_table *table, u64 offset, size_t size)
{
    return number_at(table->bytes, offset, size);
}

/* Whether the name starts with the first `size` bytes of `name`. */
static bool name_matches(const struct go_table *table, u64 function, const char *name, size_t size)
{
    struct reader in = reader_at(
        table->bytes, table->header.names + field(table, function + FUNCTION_NAME, sizeof(u32)));

    return !in.failed && (size_t)(in.end - in.next) >= size && memcmp(in.next, name, size) == 0;
}

static bool is_named(const struct go_table *table, u64 function, const char *name)
{
    return name_matches(table, function, name, strlen(name) + 1);
}

static enum unwind_rule_kind kind_of(const struct go_table *table, u64 function)
{
    static const char trampoline[] = "runtime.sigreturn";
    bool old = table->header.magic == MAGIC_GO_1_18;
    u64 flags = field(table, function + (old ? FUNCTION_FLAGS_1_18 : FUNCTION_FLAGS_1_20), 1);

    /* The walker knows a signal trampoline by its instructions, and can go on through it. */
    if (name_matches(table, function, trampoline, strlen(trampoline)))
        return UNWIND_RULE_NONE;
    if (is_named(table, function, "runtime.sigtramp"))
        return UNWIND_RULE_CALL;
    /* Both threads return into it, and only the stack pointer tells which has no caller. */
    if (is_named(table, function, "runtime.clone"))
        return UNWIND_RULE_NONE;
    /* Go does not mark the two jumps that lead from the ELF entry to rt0_go. */
    if (is_named(table, function, "_rt0_amd64_linux") || is_named(table, function, "_rt0_amd64"))
        return UNWIND_RULE_THREAD_ENTRY;
    if (flags & FLAG_TOP_FRAME)
        return UNWIND_RULE_TASK_ENTRY;
    return flags & FLAG_WRITES_SP ? UNWIND_RULE_STACK_SWITCH : UNWIND_RULE_CALL;
}

static enum go_switch switch_of(const struct go_table *table, u64 function)
{
    if (is_named(table, function, "runtime.mcall") ||
        is_named(table, function, "runtime.morestack"))
        return GO_SWITCH_FOR_GOOD;
    if (is_named(table, function, "runtime.systemstack"))
        return GO_SWITCH_TO_SYSTEM;
    return is_named(table, function, "runtime.asmcgocall") ? GO_SWITCH_TO_C : GO_SWITCH_OTHER;
}

/* A signal's handler makes it look as if the instruction that was due had called these. */
static bool is_injected(const struct go_table *table, u64 function)
{
    return is_named(table, function, "runtime.asyncPreempt") ||
           is_named(table, function, "runtime.sigpanic0") ||
           is_named(table, function, "runtime.sigpanic");
}

/* The table is pairs of a change in frame size and a length of code. The size starts at -1. */
static void add_rows(struct cfi_builder *builder, const struct go_table *table, u64 function,
                     u64 address)
{
    u64 deltas = field(table, function + FUNCTION_SP_DELTAS, sizeof(u32));
    struct reader in = reader_at(table->bytes, table->header.value_tables + deltas);
    enum unwind_rule_kind kind = kind_of(table, function);
    struct go_switcher switcher = {0};
    u32 flags = is_injected(table, function) ? UNWIND_INTERRUPTS : 0;
    u64 frame_size = UINT64_MAX;

    if (kind == UNWIND_RULE_STACK_SWITCH)
        switcher.kind = switch_of(table, function);
    for (u64 change = get_difference(&in); deltas && change; change = get_difference(&in)) {
        u64 size = get_number(&in);
        struct cfi_rule rule = cfi_rule_of_kind(kind);

        frame_size += change;
        if (kind == UNWIND_RULE_CALL || kind == UNWIND_RULE_STACK_SWITCH)
            rule = go_rule_for_frame((u32)frame_size);
        rule.supplement.flags = rule.rule.kind == UNWIND_RULE_CALL ? flags : 0;
        if (!cfi_add_row(builder, address, &rule))
            return;
        if (kind == UNWIND_RULE_STACK_SWITCH)
            go_add_switch_rows(builder, &switcher, address, size, (u32)frame_size);
        address += size;
    }
    cfi_end_rules(builder, address);
}

void cfi_add_go_functions(struct cfi_builder *builder, struct bytes pclntab, u64 text_address)
{
    struct go_table table = {.bytes = pclntab};
    const struct go_header *header = &table.header;

    if (!go_read_header(pclntab, &table.header))
        return;

    /* Each function has its start and the offset of its record; the last end follows them. */
    struct reader index = reader_at(pclntab, header->functions);
    u64 start = get_little_endian(&index, sizeof(u32));

    for (u64 i = 0; i < header->function_count; i++) {
        u64 function = header->functions + get_little_endian(&index, sizeof(u32));
        u64 end = get_little_endian(&index, sizeof(u32));

        if (index.failed)
            return;
        if (cfi_begin_function(builder, text_address + start, end - start))
            add_rows(builder, &table, function, text_address + start);
        start = end;
    }
}
