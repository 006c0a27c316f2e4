/* Text from programs and boards, which must stay text wherever it is shown. */
#pragma once

#include <stdio.h>

#include "host/util/memory.h"
#include "lib/string.h"

/*
 * Valid UTF-8 on one line that cannot steer a terminal. Control characters, marks that reorder
 * text and stray bytes are written as \xNN. The caller frees it.
 */
NEVER_NULL char *text_made_safe(struct bytes bytes);

/* Whether text_made_safe() would leave it as it is. */
bool text_is_safe(struct bytes bytes);

/* Two digits a byte. The caller frees it. */
NEVER_NULL char *text_of_hex(struct bytes bytes);

/* As one word for a shell. The caller frees it. */
NEVER_NULL char *text_quoted(const char *word);

/* The rest take safe text. */

/* How many terminal columns it fills. */
size_t text_width(const char *text);

/* Prints at most `width` columns, with ".." for the middle of longer text. Returns how many. */
size_t text_print_fitted(FILE *out, const char *text, size_t width);

/* The same width, with ".." for the end of longer text. The caller frees it. */
NEVER_NULL char *text_cut(const char *text, size_t width);

/* For the content or a quoted attribute of an XML or HTML element. */
void text_print_markup(FILE *out, const char *text);

/* One field of a CSV line, in quotes if it holds the separator or a quote. */
void text_print_field(FILE *out, const char *text, const char *separator);

/* 1234567 as "1,234,567". Use .text within the same expression. */
struct grouped_number {
    char text[28];
};
struct grouped_number grouped(u64 number);

static inline const char *plural(u64 count)
{
    return count == 1 ? "" : "s";
}

static inline double percent(u64 part, u64 whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}
