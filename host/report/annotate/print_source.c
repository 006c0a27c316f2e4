/* A function's source alone: file by file, in the order of its lines. */
#include "host/report/annotate/annotate.h"
#include "host/report/annotate/columns.h"
#include "host/report/annotate/line_sums.h"
#include "lib/string.h"

#define SHORT_SOURCE 60 /* lines with code; of more, only the counted ones are shown */
#define CONTEXT      2
#define LONGEST_FILL 8 /* fewer lines than this between two that are shown are shown too */

static void print_line(const struct columns *columns, const struct line_sum *sum)
{
    struct listing *listing = columns->listing;
    const char *text = source_text_line(listing->texts, sum->file, sum->number);
    size_t used = columns_print(
        columns, &(struct cells){.cost = sum->self, .total = sum->total, .loads = &sum->loads});
    const char *number = pool_printf(&listing->pool, "%5u  ", sum->number);

    screen_print(columns->screen, STYLE_FAINT, "%s", number);
    columns_end_line(columns, used + strlen(number),
                     style_of_percent(listing_share(listing, sum->self)), text ?: "", &sum->loads);
}

/* Those from `first` to before `end`, as far as the file has them. */
static void print_context(const struct columns *columns, const struct source_text *file, u64 first,
                          u64 end)
{
    for (u64 number = MAX(first, 1); number < end && number <= file->lines.count; number++)
        print_line(columns, &(struct line_sum){.file = file, .number = (u32)number});
}

static void print_lead_in(const struct columns *columns, const struct line_sum *before,
                          const struct line_sum *sum)
{
    bool is_new_file = !before || before->file != sum->file;

    if (!is_new_file && sum->number - before->number <= LONGEST_FILL) {
        print_context(columns, sum->file, before->number + 1ULL, sum->number);
        return;
    }
    if (before)
        print_context(columns, before->file, before->number + 1ULL,
                      before->number + 1ULL + CONTEXT);
    if (is_new_file || sum->file->lines.count)
        putc('\n', columns->screen->out);
    if (is_new_file)
        columns_print_heading(columns,
                              pool_printf(&columns->listing->pool, " Line  %s", sum->file->name));
    print_context(columns, sum->file, sum->number - MIN(sum->number, CONTEXT), sum->number);
}

void print_source(const struct screen *screen, const struct annotation *annotation,
                  struct listing *listing)
{
    struct columns columns = columns_for(screen, listing);
    line_sum_list sums = line_sums_of(listing);
    bool is_whole =
        annotation->is_whole || sums.count <= SHORT_SOURCE || !listing->subject->cost.count;
    const struct line_sum *before = NULL;

    for (size_t i = 0; i < listing->lines.count; i++)
        columns.has_total |= listing->lines.items[i]->depth > 0;
    for (size_t i = 0; i < sums.count; i++) {
        const struct line_sum *sum = &sums.items[i];

        if (!is_whole && !sum->total.count)
            continue;
        print_lead_in(&columns, before, sum);
        print_line(&columns, sum);
        before = sum;
    }
    if (before)
        print_context(&columns, before->file, before->number + 1ULL,
                      before->number + 1ULL + CONTEXT);
    free(sums.items);
}
