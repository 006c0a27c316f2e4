#include "host/report/mem/table.h"

#include <stdlib.h>

#include "host/util/function_name.h"
#include "host/util/text.h"

#define GAP            2
#define WIDEST_NAME    56 /* on a screen */
#define NARROWEST_NAME 12

void table_columns(struct table *table, const char *headings)
{
    while (*headings && table->column_count < TABLE_MAX_COLUMNS) {
        bool is_name = *headings == '<';
        size_t length = strcspn(headings += is_name, ",");

        table->is_name[table->column_count++] = is_name;
        table_cell(table, "%.*s", (int)length, headings);
        headings += length + (headings[length] == ',');
    }
}

void table_cell(struct table *table, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    *array_push(&table->cells) = pool_vprintf(table->pool, format, values);
    va_end(values);
}

void table_count(struct table *table, u64 count)
{
    table_cell(table, "%s", grouped(count).text);
}

void table_share(struct table *table, u64 part, u64 whole)
{
    if (whole)
        table_cell(table, "%.1f%%", percent(part, whole));
    else
        table_cell(table, "-");
}

static void fit(const struct table *table, size_t *widths, size_t room)
{
    for (;;) {
        size_t total = 0, *widest = NULL;

        for (size_t i = 0; i < table->column_count; i++) {
            total += GAP + widths[i];
            if (table->is_name[i] && (!widest || widths[i] > *widest))
                widest = &widths[i];
        }
        if (!widest || *widest <= NARROWEST_NAME || (total <= room && *widest <= WIDEST_NAME))
            return;
        --*widest;
    }
}

static void print_row(const struct table *table, FILE *out, const char **cells,
                      const size_t *widths)
{
    size_t owed = 0;

    for (size_t i = 0; i < table->column_count; i++) {
        size_t slack = widths[i] - MIN(text_width(cells[i]), widths[i]);

        owed += GAP + (table->is_name[i] ? 0 : slack);
        if (*cells[i]) {
            fprintf(out, "%*s", (int)owed, "");
            text_print_fitted(out, cells[i], widths[i]);
            owed = 0;
        }
        owed += table->is_name[i] ? slack : 0;
    }
}

static void shorten_names(struct table *table)
{
    ARRAY(const char **) names = {0};

    for (size_t i = 0; i < table->cells.count; i++)
        *array_push(&names) = &table->cells.items[i];
    names_shorten_apart(table->pool, names.items, names.count);
    free(names.items);
}

void table_print(struct table *table, const struct screen *screen, const char *title)
{
    size_t widths[TABLE_MAX_COLUMNS] = {0}, columns = table->column_count;

    if (!screen->has_full_names)
        shorten_names(table);
    for (size_t i = 0; i < table->cells.count; i++)
        widths[i % columns] = MAX(widths[i % columns], text_width(table->cells.items[i]));
    if (screen->width != SIZE_MAX)
        fit(table, widths, screen->width);
    if (table->cells.count > columns) {
        screen_print(screen, STYLE_HEADING, "\n%s\n", title);
        for (size_t first = 0; first < table->cells.count; first += columns) {
            screen_style(screen, first ? STYLE_PLAIN : STYLE_FAINT);
            print_row(table, screen->out, &table->cells.items[first], widths);
            fputc('\n', screen->out);
        }
    }
    free(table->cells.items);
}
