/* A table of text whose columns are named as they are first used. */
#pragma once

#include <stdio.h>

#include "host/util/memory.h"

struct grid_column {
    char *heading;
    ARRAY(char *) cells; /* by row; NULL, or absent at the end, where a row has none */
};

/* A zeroed one is empty. */
struct grid {
    ARRAY(struct grid_column) columns;
    size_t row_count;
};

/* Into the last row, which `row_count++` begins. Both are safe text, which the grid frees. */
void grid_put(struct grid *grid, char *heading, char *cell);

/* The first `text_columns` are aligned to the left and kept short. The others hold numbers. */
void grid_print(FILE *out, const struct grid *grid, size_t text_columns);
void grid_print_csv(FILE *out, const struct grid *grid);

void grid_free(struct grid *grid);
