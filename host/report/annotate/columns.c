#include "host/report/annotate/columns.h"

#include "host/util/path.h"
#include "host/util/text.h"

#define SHARE_WIDTH   7
#define CYCLES_WIDTH  7
#define LOADS_WIDTH   7
#define LATENCY_WIDTH 7

double listing_share(const struct listing *listing, struct cost cost)
{
    return percent(cost.weight, listing->subject->cost.weight);
}

struct columns columns_for(const struct screen *screen, struct listing *listing)
{
    size_t digits = strlen(grouped(listing->subject->cost.count).text);

    return (struct columns){.screen = screen,
                            .listing = listing,
                            .count_width = (int)MAX(digits, strlen("Samples")),
                            .has_loads = listing->loads.count};
}

void columns_print_heading(const struct columns *columns, const char *rest)
{
    const struct screen *screen = columns->screen;
    bool are_samples = !strcmp(columns->listing->figures->source->unit, "samples");

    screen_style(screen, STYLE_HEADING);
    if (columns->has_total)
        fprintf(screen->out, "%*s  ", SHARE_WIDTH, "Total");
    fprintf(screen->out, "%*s  %*s  ", SHARE_WIDTH, "Share", columns->count_width,
            are_samples ? "Samples" : "Count");
    if (columns->has_taken)
        fprintf(screen->out, "%*s  ", SHARE_WIDTH, "Taken");
    if (columns->has_misses)
        fprintf(screen->out, "%*s  ", SHARE_WIDTH, "Missed");
    if (columns->has_cycles)
        fprintf(screen->out, "%*s  ", CYCLES_WIDTH, "Cycles");
    if (columns->has_loads)
        fprintf(screen->out, "%*s  %*s  ", LOADS_WIDTH, "Loads", LATENCY_WIDTH, "Latency");
    screen_print(screen, STYLE_HEADING, "%s", rest);
    putc('\n', screen->out);
}

static size_t print_cell(const struct columns *columns, enum style style, int width,
                         const char *text)
{
    screen_print(columns->screen, style, "%*s  ", width, text);
    return MAX((size_t)width, strlen(text)) + 2;
}

static size_t print_share(const struct columns *columns, struct cost cost)
{
    double share = listing_share(columns->listing, cost);

    return print_cell(columns, style_of_percent(share), SHARE_WIDTH,
                      cost.count ? pool_printf(&columns->listing->pool, "%.2f%%", share) : "");
}

static size_t print_branch(const struct columns *columns, const struct cells *cells)
{
    struct pool *pool = &columns->listing->pool;
    struct branch_figure branch = cells->branch ? *cells->branch : (struct branch_figure){0};
    size_t used = 0;

    if (columns->has_taken)
        used +=
            print_cell(columns, STYLE_PLAIN, SHARE_WIDTH,
                       cells->reached ? phrase_for_taken(pool, cells->taken, cells->reached) : "");
    if (columns->has_misses)
        used += print_cell(
            columns, style_of_percent(percent(branch.mispredicted, branch.recorded)), SHARE_WIDTH,
            branch.recorded ? phrase_for_taken(pool, branch.mispredicted, branch.recorded) : "");
    if (columns->has_cycles)
        used += print_cell(columns, STYLE_PLAIN, CYCLES_WIDTH,
                           branch.timed
                               ? pool_printf(pool, "%.1f", mean_cycles(branch.cycles, branch.timed))
                               : "");
    return used;
}

size_t columns_print(const struct columns *columns, const struct cells *cells)
{
    struct pool *pool = &columns->listing->pool;
    struct loads loads = cells->loads ? *cells->loads : (struct loads){0};
    u64 count = cells->cost.count;
    size_t used = columns->has_total ? print_share(columns, cells->total) : 0;

    used += print_share(columns, cells->cost);
    used +=
        print_cell(columns, STYLE_PLAIN, columns->count_width, count ? grouped(count).text : "");
    used += print_branch(columns, cells);
    if (!columns->has_loads)
        return used;
    used +=
        print_cell(columns, STYLE_PLAIN, LOADS_WIDTH, loads.count ? grouped(loads.count).text : "");
    return used +
           print_cell(columns,
                      style_of_percent(percent(loads.latency, columns->listing->loads.latency)),
                      LATENCY_WIDTH,
                      loads.misses ? pool_printf(pool, "%.0f", loads_mean_latency(&loads)) : "");
}

void columns_end_line(const struct columns *columns, size_t used, enum style style,
                      const char *text)
{
    char *cut = text_cut(text, screen_room(columns->screen, used));

    screen_print(columns->screen, style, "%s", cut);
    putc('\n', columns->screen->out);
    free(cut);
}

const char *columns_end_with_loads(const struct columns *columns, size_t used, enum style style,
                                   const char *text, const struct loads *loads)
{
    struct pool *pool = &columns->listing->pool;
    const char *sources = NULL;

    if (loads && loads->count)
        sources = pool_printf(pool, "  [%s]", phrase_for_data_sources(pool, loads));
    if (sources && text_width(text) + strlen(sources) <= screen_room(columns->screen, used)) {
        text = pool_printf(pool, "%s%s", text, sources);
        sources = NULL;
    }
    columns_end_line(columns, used, style, text);
    return sources;
}

const char *phrase_for_line(struct listing *listing, const struct source_text *file, u32 number)
{
    const char *text = file ? source_text_line(listing->texts, file, number) : NULL;

    return pool_printf(&listing->pool, "%s:%u%s%s", file ? path_last_part(file->name) : "??",
                       number, text && *text ? "  " : "", text ? text + strspn(text, " ") : "");
}
