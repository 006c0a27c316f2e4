/* A table whose columns are as wide as their content. Only names give way on a narrow screen. */
#pragma once

#include "host/report/screen.h"
#include "host/util/pool.h"

#define TABLE_MAX_COLUMNS 80

/* Set `pool`. Cells are safe text, added row by row. */
struct table {
    struct pool *pool;
    size_t column_count;
    bool is_name[TABLE_MAX_COLUMNS];
    ARRAY(const char *) cells; /* the headings first */
};

/* Adds columns: headings with commas between. One that starts with '<' holds names. */
void table_columns(struct table *table, const char *headings);

PRINTF_LIKE(2, 3) void table_cell(struct table *table, const char *format, ...);
void table_count(struct table *table, u64 count);

/* "-" where the whole is 0. */
void table_share(struct table *table, u64 part, u64 whole);

/* Prints it under its title, and releases it. Nothing is printed of a table with no rows. */
void table_print(struct table *table, const struct screen *screen, const char *title);
