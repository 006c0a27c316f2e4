#include "host/util/grid.h"

#include <stdlib.h>
#include <string.h>

#include "host/util/text.h"

#define WIDEST_TEXT 40

static bool is_filled(const struct grid *grid, const struct grid_column *column)
{
    return column->cells.count == grid->row_count;
}

void grid_put(struct grid *grid, char *heading, char *cell)
{
    struct grid_column *column = NULL;

    for (size_t i = 0; i < grid->columns.count && !column; i++) {
        struct grid_column *candidate = &grid->columns.items[i];

        if (!strcmp(candidate->heading, heading) && !is_filled(grid, candidate))
            column = candidate;
    }
    if (!column)
        column = array_push(&grid->columns);
    free(column->heading);
    column->heading = heading;
    while (column->cells.count + 1 < grid->row_count)
        *array_push(&column->cells) = NULL;
    *array_push(&column->cells) = cell;
}

/* Line 0 is the headings. */
static const char *text_at(const struct grid_column *column, size_t line, const char *blank)
{
    if (!line)
        return column->heading;
    return line <= column->cells.count ? column->cells.items[line - 1] ?: blank : blank;
}

static size_t width_of(const struct grid_column *column)
{
    size_t width = 0;

    for (size_t line = 0; line <= column->cells.count; line++)
        width = MAX(width, text_width(text_at(column, line, "-")));
    return width;
}

static void print_text(FILE *out, const char *text, size_t width)
{
    fputs("  ", out);

    size_t used = text_print_fitted(out, text, width);

    fprintf(out, "%*s", (int)(width - used), "");
}

void grid_print(FILE *out, const struct grid *grid, size_t text_columns)
{
    for (size_t line = 0; line <= grid->row_count; line++) {
        for (size_t i = 0; i < grid->columns.count; i++) {
            const struct grid_column *column = &grid->columns.items[i];
            const char *text = text_at(column, line, "-");
            size_t width = width_of(column);

            if (i < text_columns)
                print_text(out, text, MIN(width, WIDEST_TEXT));
            else
                fprintf(out, "  %*s%s", (int)(width - text_width(text)), "", text);
        }
        fputc('\n', out);
    }
}

void grid_print_csv(FILE *out, const struct grid *grid)
{
    for (size_t line = 0; line <= grid->row_count; line++) {
        for (size_t i = 0; i < grid->columns.count; i++) {
            text_print_field(out, text_at(&grid->columns.items[i], line, ""), ",");
            fputc(i + 1 < grid->columns.count ? ',' : '\n', out);
        }
    }
}

void grid_free(struct grid *grid)
{
    for (size_t i = 0; i < grid->columns.count; i++) {
        struct grid_column *column = &grid->columns.items[i];

        for (size_t row = 0; row < column->cells.count; row++)
            free(column->cells.items[row]);
        free(column->cells.items);
        free(column->heading);
    }
    free(grid->columns.items);
}
