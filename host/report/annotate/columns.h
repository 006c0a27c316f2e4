/* The figures at the left of each line of a listing, and the text at its right. */
#pragma once

#include "host/report/annotate/listing.h"
#include "host/report/screen.h"

struct columns {
    const struct screen *screen;
    struct listing *listing;
    int count_width;
    bool has_total, has_taken, has_misses, has_cycles, has_loads;
};

/* A zeroed one is blank. */
struct cells {
    struct cost cost, total;
    u64 reached, taken;                 /* of a conditional branch */
    const struct branch_figure *branch; /* or NULL */
    const struct loads *loads;          /* or NULL */
};

/* With no total, and nothing about branches. */
struct columns columns_for(const struct screen *screen, struct listing *listing);

void columns_print_heading(const struct columns *columns, const char *rest);

/* Returns the width. */
size_t columns_print(const struct columns *columns, const struct cells *cells);

/* Ends a line of which `used` columns are filled. */
void columns_end_line(const struct columns *columns, size_t used, enum style style,
                      const char *text);

/* The same with the data sources of `loads`, which may be NULL. Returns them if they do not fit. */
const char *columns_end_with_loads(const struct columns *columns, size_t used, enum style style,
                                   const char *text, const struct loads *loads);

/* "file.c:12  the line's text", without its indentation. */
const char *phrase_for_line(struct listing *listing, const struct source_text *file, u32 number);

/* As a percentage of the function. */
double listing_share(const struct listing *listing, struct cost cost);
