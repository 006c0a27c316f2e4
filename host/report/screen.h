/* Where a report is printed. Only a terminal gets colour, a pager and lines cut to fit. */
#pragma once

#include <stdio.h>

#include "lib/types.h"

enum style {
    STYLE_PLAIN,
    STYLE_HEADING,
    STYLE_FAINT,
    STYLE_HOT,
    STYLE_WARM,
    STYLE_COLD,
};

struct screen {
    FILE *out;
    size_t width; /* SIZE_MAX where there is no limit */
    bool colour;
    bool has_full_names; /* else long ones lose their template arguments */
};

/* Standard output. The pager is waited for when the command exits. */
struct screen screen_open(bool may_page);

void screen_style(const struct screen *screen, enum style style);
PRINTF_LIKE(3, 4)
void screen_print(const struct screen *screen, enum style style, const char *format, ...);

/* Prints safe text from column `indent`, where the cursor is, broken at spaces; then a newline. */
void screen_print_wrapped(const struct screen *screen, size_t indent, const char *text);

/* What is left of the line after `used` columns, but enough to recognise a name. */
size_t screen_room(const struct screen *screen, size_t used);

enum style style_of_percent(double share);
