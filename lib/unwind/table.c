#include "lib/unwind/table.h"

static const u32 *first_rows(const struct unwind_table *table)
{
    return (const u32 *)(table->rules + table->rule_count);
}

static const u32 *rows(const struct unwind_table *table)
{
    return first_rows(table) + table->page_count + 1;
}

static bool value_is_valid(struct unwind_value value)
{
    return value.base <= UNWIND_NOTHING && value.index <= UNWIND_NOTHING;
}

static bool slot_is_valid(s8 offset, u8 reach)
{
    return offset == 0 || (-offset >= (int)sizeof(u64) && -offset <= reach);
}

static bool shortcut_is_valid(struct unwind_shortcut shortcut)
{
    if (shortcut.base == UNWIND_SHORTCUT_NONE)
        return true;
    return shortcut.base <= UNWIND_SHORTCUT_FROM_BP && shortcut.cfa_offset >= sizeof(u64) &&
           slot_is_valid(shortcut.bp_offset, shortcut.reach) &&
           slot_is_valid(shortcut.bx_offset, shortcut.reach);
}

static bool rules_are_valid(const struct unwind_table *table)
{
    for (u32 i = 0; i < table->rule_count; i++) {
        const struct unwind_rule *rule = &table->rules[i];

        if (rule->kind >= UNWIND_RULE_KIND_COUNT || !value_is_valid(rule->cfa) ||
            !value_is_valid(rule->ip) || !value_is_valid(rule->sp) || !value_is_valid(rule->bp) ||
            !value_is_valid(rule->bx) || !shortcut_is_valid(rule->shortcut))
            return false;
    }
    return !table->rule_count || table->rules[0].kind == UNWIND_RULE_NONE;
}

/* Rows out of order would give wrong rules, but no wild read, so their order is not checked. */
static bool rows_are_valid(const struct unwind_table *table)
{
    for (u32 page = 0; page < table->page_count; page++)
        if (first_rows(table)[page] > first_rows(table)[page + 1])
            return false;
    for (u32 i = 0; i < table->row_count; i++)
        if (rows(table)[i] % UNWIND_MAX_RULES >= table->rule_count)
            return false;
    return first_rows(table)[table->page_count] == table->row_count;
}

const struct unwind_table *unwind_table_open(struct bytes bytes)
{
    if (bytes.size < sizeof(struct unwind_table) || (uintptr_t)bytes.data % UNWIND_TABLE_ALIGNMENT)
        return NULL;

    const struct unwind_table *table = (const void *)bytes.data;
    u64 size = sizeof(*table) + table->rule_count * sizeof(struct unwind_rule) +
               ((u64)table->page_count + 1 + table->row_count) * sizeof(u32);

    if (table->magic != UNWIND_TABLE_MAGIC || size != bytes.size)
        return NULL;
    return rules_are_valid(table) && rows_are_valid(table) ? table : NULL;
}

const struct unwind_rule *unwind_table_find(const struct unwind_table *table, u64 file_offset)
{
    u64 page = file_offset / UNWIND_PAGE_SIZE - table->first_page;

    if (page >= table->page_count)
        return NULL;

    const u32 *row = rows(table);
    u32 key = unwind_row(file_offset, UNWIND_MAX_RULES - 1);
    size_t low = first_rows(table)[page], high = first_rows(table)[page + 1];

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (row[middle] <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &table->rules[row[low - 1] % UNWIND_MAX_RULES] : NULL;
}
