/* A function's source alone: file by file, in the order of its lines. */
#include "host/report/annotate/annotate.h"
#include "host/report/annotate/columns.h"
#include "host/report/annotate/line_sums.h"
#include "lib/string.h"

static void print_line(const struct columns *columns, const struct line_sum *sum)
{
    struct listing *listing = columns->listing;
    const char *text = source_text_line(listing->texts, sum->file, sum->number);
    size_t used = columns_print(
        columns, &(struct cells){.cost = sum->self, .total = sum->total, .loads = &sum->loads});
    const char *number = pool_printf(&listing->pool, "%5u  ", sum->number);

    screen_print(columns->screen, STYLE_FAINT, "%s", number);

    enum style style = style_of_percent(listing_share(listing, sum->self));
    used += strlen(number);

    const char *sources = columns_end_with_loads(columns, used, style, text ?: "", &sum->loads);
    if (sources) {
        fprintf(columns->screen->out, "%*s", (int)used, "");
        columns_end_line(columns, used, style, sources);
    }
}

void print_source(const struct screen *screen, const struct annotation *annotation,
                  struct listing *listing)
{
    struct columns columns = columns_for(screen, listing);
    line_sum_list rows = line_sums_in_context(listing, annotation->is_whole);

    for (size_t i = 0; i < listing->lines.count; i++)
        columns.has_total |= listing->lines.items[i]->depth > 0;
    for (size_t i = 0; i < rows.count; i++) {
        const struct line_sum *row = &rows.items[i];
        bool is_new_file = !i || row[-1].file != row->file;

        if (is_new_file || (row->file->lines.count && row[-1].number + 1 != row->number))
            putc('\n', screen->out);
        if (is_new_file)
            columns_print_heading(&columns,
                                  pool_printf(&listing->pool, " Line  %s", row->file->name));
        print_line(&columns, row);
    }
    free(rows.items);
}
