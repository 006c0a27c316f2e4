#include "host/elf/cfi/builder.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define NO_RULE          0 /* the index of the rule of kind UNWIND_RULE_NONE */
#define FIRST_SLOT_COUNT 1024

static u32 *slot_of(struct cfi_builder *builder, const struct cfi_rule *rule)
{
    for (u64 hash = XXH3_64bits(rule, sizeof(*rule));; hash++) {
        u32 *slot = &builder->rule_slots[hash & (builder->slot_count - 1)];

        if (!*slot || memcmp(&builder->rules.items[*slot - 1], rule, sizeof(*rule)) == 0)
            return slot;
    }
}

static void grow_slots(struct cfi_builder *builder)
{
    if (!builder->rules.count)
        *array_push(&builder->rules) = cfi_rule_of_kind(UNWIND_RULE_NONE);
    free(builder->rule_slots);
    builder->slot_count = MAX(builder->slot_count * 2, FIRST_SLOT_COUNT);
    builder->rule_slots = xcalloc(builder->slot_count, sizeof(u32));
    for (u32 i = 0; i < builder->rules.count; i++)
        *slot_of(builder, &builder->rules.items[i]) = i + 1;
}

static u32 index_of(struct cfi_builder *builder, const struct cfi_rule *rule)
{
    if (builder->rules.count * 2 >= builder->slot_count)
        grow_slots(builder);

    u32 *slot = slot_of(builder, rule);

    /* Each may take two places in the table. */
    if (!*slot && builder->rules.count < UNWIND_MAX_RULES / 2) {
        *array_push(&builder->rules) = *rule;
        *slot = (u32)builder->rules.count;
    }
    return *slot ? *slot - 1 : NO_RULE;
}

void cfi_begin_function_at_offset(struct cfi_builder *builder, u64 offset, u64 size)
{
    builder->address_to_offset = 0;
    *array_push(&builder->functions) =
        (struct cfi_extent){offset, offset + size, builder->rows.count, 0};
}

bool cfi_begin_function(struct cfi_builder *builder, u64 address, u64 size)
{
    for (size_t i = 0; i < builder->segments.count; i++) {
        const Elf64_Phdr *segment = &builder->segments.items[i];
        u64 skip = address - segment->p_vaddr;

        if (skip < segment->p_filesz && size <= segment->p_filesz - skip) {
            u64 start = segment->p_offset + skip;

            cfi_begin_function_at_offset(builder, start, size);
            builder->address_to_offset = start - address;
            return true;
        }
    }
    return false;
}

bool cfi_add_row(struct cfi_builder *builder, u64 address, const struct cfi_rule *rule)
{
    struct cfi_extent *function = &builder->functions.items[builder->functions.count - 1];
    u64 offset = address + builder->address_to_offset;

    /* Only a forged file has more rows than bytes. */
    if (offset < function->start || offset >= function->end ||
        builder->rows.count >= builder->file.size)
        return false;
    *array_push(&builder->rows) = (struct cfi_row){offset, index_of(builder, rule)};
    function->row_count++;
    return true;
}

void cfi_end_rules(struct cfi_builder *builder, u64 address)
{
    struct cfi_rule none = cfi_rule_of_kind(UNWIND_RULE_NONE);

    cfi_add_row(builder, address, &none);
}

struct bytes cfi_code_at(const struct cfi_builder *builder, u64 address)
{
    const struct cfi_extent *function = &builder->functions.items[builder->functions.count - 1];
    u64 offset = address + builder->address_to_offset;

    if (offset < function->start || offset >= function->end)
        return (struct bytes){0};
    return (struct bytes){builder->file.data + offset, function->end - offset};
}

static int compare_functions(const void *left, const void *right)
{
    const struct cfi_extent *a = left, *b = right;

    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->first_row > b->first_row) - (a->first_row < b->first_row);
}

void cfi_sort_functions(struct cfi_builder *builder)
{
    if (builder->functions.count != builder->sorted_count)
        qsort(builder->functions.items, builder->functions.count, sizeof(struct cfi_extent),
              compare_functions);
    builder->sorted_count = builder->functions.count;
}

/* Keeps the list ascending, with no row that is empty or repeats the rule before it. */
static void append_row(cfi_row_list *list, struct cfi_row row)
{
    while (list->count && list->items[list->count - 1].file_offset >= row.file_offset)
        list->count--;
    if (!list->count || list->items[list->count - 1].rule != row.rule)
        *array_push(list) = row;
}

static cfi_row_list rows_in_order(struct cfi_builder *builder)
{
    cfi_row_list list = {0};
    u64 covered = 0;

    cfi_sort_functions(builder);
    for (size_t i = 0; i < builder->functions.count; i++) {
        const struct cfi_extent *function = &builder->functions.items[i];

        if (function->start < covered || !function->row_count)
            continue;
        for (size_t j = 0; j < function->row_count; j++)
            append_row(&list, builder->rows.items[function->first_row + j]);
        covered = function->end;
        append_row(&list, (struct cfi_row){covered, NO_RULE});
    }
    return list;
}

/* Whether `value` leaves the register alone, or pops it from within a shortcut's reach. */
static bool shorten_register(struct unwind_value value, u8 number, s8 *offset)
{
    if (cfi_values_equal(value, cfi_value(number, 0)))
        return true;
    *offset = (s8)value.offset;
    return cfi_values_equal(value, cfi_saved_at(UNWIND_CFA, *offset)) &&
           *offset <= -(int)sizeof(u64);
}

static struct unwind_shortcut shortcut_for(const struct unwind_rule *rule)
{
    const struct unwind_rule plain = cfi_rule_after_call().rule;
    bool from_sp = rule->cfa.base == UNWIND_RSP;
    struct unwind_shortcut shortcut = {
        .cfa_offset = (u32)rule->cfa.offset,
        .base = from_sp ? UNWIND_SHORTCUT_FROM_SP : UNWIND_SHORTCUT_FROM_BP,
    };

    if (rule->kind != UNWIND_RULE_CALL || rule->cfa.offset < plain.cfa.offset ||
        !cfi_values_equal(rule->cfa,
                          cfi_value(from_sp ? UNWIND_RSP : UNWIND_RBP, rule->cfa.offset)) ||
        !cfi_values_equal(rule->ip, plain.ip) || !cfi_values_equal(rule->sp, plain.sp) ||
        !shorten_register(rule->bp, UNWIND_RBP, &shortcut.bp_offset) ||
        !shorten_register(rule->bx, UNWIND_RBX, &shortcut.bx_offset))
        return (struct unwind_shortcut){.base = UNWIND_SHORTCUT_NONE};
    shortcut.reach = (u8)-MIN(shortcut.bp_offset, shortcut.bx_offset);
    return shortcut;
}

/* Lays the rules out, each after its supplement if it needs one, and gives the place of each. */
static u32 *place_rules(const struct cfi_builder *builder, struct buffer *laid_out)
{
    const struct unwind_supplement usual = cfi_rule_after_call().supplement;
    u32 *places = xcalloc(builder->rules.count + 1, sizeof(u32));

    for (size_t i = 0; i < builder->rules.count; i++) {
        const struct cfi_rule *source = &builder->rules.items[i];
        struct unwind_rule rule = source->rule, before = {.kind = UNWIND_RULE_NONE};

        before.supplement = source->supplement;
        if (i == NO_RULE)
            rule = before;
        if (memcmp(&source->supplement, &usual, sizeof(usual)) != 0)
            buffer_append(laid_out, &before, sizeof(before));
        if (!(source->supplement.flags & UNWIND_INTERRUPTS))
            rule.shortcut = shortcut_for(&rule);
        places[i] = (u32)(laid_out->size / sizeof(rule));
        buffer_append(laid_out, &rule, sizeof(rule));
    }
    return places;
}

static void append_u32(struct buffer *table, u32 value)
{
    memcpy(buffer_extend(table, sizeof(value)), &value, sizeof(value));
}

static void append_rows(struct buffer *table, const struct unwind_table *header, cfi_row_list rows)
{
    u32 row = 0;

    for (u64 page = 0; page <= header->page_count; page++) {
        while (row < rows.count &&
               rows.items[row].file_offset / UNWIND_PAGE_SIZE < header->first_page + page)
            row++;
        append_u32(table, row);
    }
    for (size_t i = 0; i < rows.count; i++)
        append_u32(table, unwind_row(rows.items[i].file_offset, rows.items[i].rule));
}

void cfi_finish(struct cfi_builder *builder, struct buffer *table)
{
    cfi_row_list rows = rows_in_order(builder);
    struct buffer rules = {0};
    u32 *places = place_rules(builder, &rules);
    struct unwind_table header = {
        .magic = UNWIND_TABLE_MAGIC,
        .rule_count = (u32)(rules.size / sizeof(struct unwind_rule)),
        .row_count = (u32)rows.count,
    };

    if (rows.count) {
        header.first_page = (u32)(rows.items[0].file_offset / UNWIND_PAGE_SIZE);
        header.page_count = (u32)(rows.items[rows.count - 1].file_offset / UNWIND_PAGE_SIZE) -
                            header.first_page + 1;
    }
    buffer_append(table, &header, sizeof(header));
    if (rules.size)
        buffer_append(table, rules.data, rules.size);
    for (size_t i = 0; i < rows.count; i++)
        rows.items[i].rule = places[rows.items[i].rule];
    append_rows(table, &header, rows);

    free(places);
    free(rules.data);
    free(rows.items);
    free(builder->segments.items);
    free(builder->code.items);
    free(builder->functions.items);
    free(builder->rows.items);
    free(builder->rules.items);
    free(builder->rule_slots);
}
