/* A function's instructions, with their source lines between them and their jumps beside them. */
#include <inttypes.h>

#include "host/report/annotate/annotate.h"
#include "host/report/annotate/arrows.h"
#include "host/report/annotate/columns.h"
#include "host/report/annotate/parts.h"
#include "host/util/function_name.h"
#include "host/util/text.h"

#define DEEPEST_INDENT 8
#define TEXT_WIDTH     36

/* Which lanes pass, begin and end at an instruction: a bit for each. */
struct crossing {
    unsigned above, below;
    unsigned joined; /* to the instruction */
    bool is_target;
};

struct printing {
    struct columns columns;
    const struct annotation *annotation;
    int address_width;
    unsigned lane_count;
};

struct margin {
    char text[MOST_LANES + sizeof("-> ")];
};

static struct crossing *crossings_of(const struct arrows *arrows, const struct part *part)
{
    struct crossing *crossings = xcalloc(part->end - part->first + 1, sizeof(*crossings));

    for (size_t i = 0; i < arrows->all.count; i++) {
        const struct arrow *arrow = &arrows->all.items[i];
        size_t from = arrow->from - part->first, to = arrow->to - part->first;

        for (size_t j = MIN(from, to); j < MAX(from, to); j++) {
            crossings[j].below |= BIT(arrow->lane);
            crossings[j + 1].above |= BIT(arrow->lane);
        }
        crossings[from].joined |= BIT(arrow->lane);
        crossings[to].joined |= BIT(arrow->lane);
        crossings[to].is_target = true;
    }
    return crossings;
}

static char corner(const struct crossing *crossing, unsigned lane)
{
    if (!(crossing->above & BIT(lane)))
        return ',';
    return crossing->below & BIT(lane) ? '+' : '`';
}

static struct margin margin_of(const struct printing *printing, const struct crossing *crossing)
{
    struct margin margin = {0};
    char *next = margin.text, fill = ' ';

    if (!printing->lane_count)
        return margin;
    for (unsigned lane = printing->lane_count; lane--; next++) {
        if (crossing->joined & BIT(lane)) {
            *next = corner(crossing, lane);
            fill = '-';
        } else {
            *next = (char)(crossing->above & BIT(lane) ? '|' : fill);
        }
    }
    *next++ = fill;
    *next++ = (char)(crossing->is_target ? '>' : fill);
    *next = ' ';
    return margin;
}

static size_t print_margin(const struct printing *printing, const char *address,
                           const struct crossing *crossing)
{
    struct margin margin = margin_of(printing, crossing);

    screen_print(printing->columns.screen, STYLE_FAINT, "%*s  %s", printing->address_width, address,
                 margin.text);
    return (size_t)printing->address_width + 2 + strlen(margin.text);
}

static void print_between(const struct printing *printing, const struct crossing *next,
                          const char *text)
{
    size_t used = columns_print(&printing->columns, &(struct cells){0});

    used += print_margin(printing, "", &(struct crossing){.above = next->above});
    columns_end_line(&printing->columns, used, STYLE_COLD, text);
}

static const char *name_for(const struct printing *printing, const char *name)
{
    const struct columns *columns = &printing->columns;

    return columns->screen->has_full_names ? name : name_shortened(&columns->listing->pool, name);
}

static bool leads_to(const struct listed_line *caller, const struct listed_line *line)
{
    while (line && line != caller)
        line = line->caller;
    return line;
}

/* From the outermost call that the instruction before was not in. */
static void print_lines(const struct printing *printing, const struct crossing *next,
                        const struct listed_line *line, const struct listed_line *before)
{
    struct listing *listing = printing->columns.listing;

    if (line->caller && !leads_to(line->caller, before))
        print_lines(printing, next, line->caller, before);

    const char *text = phrase_for_line(listing, line->file, line->number);
    if (line->depth)
        text = pool_printf(&listing->pool, "%*s%s  (inlined %s)",
                           (int)MIN(line->depth, DEEPEST_INDENT), "", text,
                           name_for(printing, line->inlined));
    print_between(printing, next, text);
}

/* A mere number is not worth a line of its own. */
static bool fits_beside(const struct listed_line *line)
{
    return !line->depth && (!line->file || !line->file->lines.count);
}

static struct cells cells_of(const struct listing *listing,
                             const struct listed_instruction *instruction)
{
    struct cells cells = {
        .cost = instruction->cost, .branch = instruction->branch, .loads = instruction->loads};

    if (has_taken_share(listing, instruction)) {
        cells.reached = instruction->cost.count;
        cells.taken = instruction->taken;
    } else if (cells.branch && instruction->decoded.flow == FLOW_CONDITIONAL) {
        cells.reached = cells.branch->reached;
        cells.taken = cells.branch->taken;
    }
    return cells;
}

/* `beside` may be NULL. */
static void print_instruction(const struct printing *printing, const struct crossing *crossing,
                              const struct listed_instruction *instruction,
                              const struct listed_line *beside)
{
    const struct columns *columns = &printing->columns;
    struct pool *pool = &columns->listing->pool;
    const char *text = instruction->text ?: "(no code)";
    struct cells cells = cells_of(columns->listing, instruction);
    size_t used = columns_print(columns, &cells);

    if (instruction->refers_to)
        text = pool_printf(pool, "%s  <%s>", text, name_for(printing, instruction->refers_to));
    if (beside)
        text = pool_printf(pool, "%-*s # %s", TEXT_WIDTH, text,
                           phrase_for_line(columns->listing, beside->file, beside->number));
    if (!printing->annotation->hides_source && columns->listing->lines.count)
        text = pool_printf(pool, "    %s", text);
    used += print_margin(printing, pool_printf(pool, "%" PRIx64, instruction->address), crossing);

    enum style style = style_of_percent(listing_share(columns->listing, cells.cost));
    const char *sources = columns_end_with_loads(columns, used, style, text, instruction->loads);
    if (sources)
        print_between(printing, &(struct crossing){.above = crossing->below}, sources);
}

static void print_part(struct printing *printing, const struct part *part)
{
    const struct listing *listing = printing->columns.listing;
    struct arrows arrows = arrows_between(listing, part->first, part->end);
    struct crossing *crossings = crossings_of(&arrows, part);
    const struct listed_line *before = NULL;

    printing->lane_count = arrows.lane_count;
    for (size_t i = part->first; i < part->end; i++) {
        const struct listed_instruction *instruction = &listing->instructions.items[i];
        const struct crossing *crossing = &crossings[i - part->first];
        const struct listed_line *line = instruction->line;
        bool is_new_line = line && line != before && !printing->annotation->hides_source;

        if (i != part->first && instruction->text && is_after_gap(instruction))
            print_between(printing, crossing, "...");
        if (is_new_line && !fits_beside(line))
            print_lines(printing, crossing, line, before);
        print_instruction(printing, crossing, instruction,
                          is_new_line && fits_beside(line) ? line : NULL);
        before = line;
    }
    free(crossings);
    free(arrows.all.items);
}

static int address_width(const struct listing *listing)
{
    u64 highest = 0;

    for (size_t i = 0; i < listing->instructions.count; i++)
        highest = MAX(highest, listing->instructions.items[i].address);
    return MAX(snprintf(NULL, 0, "%" PRIx64, highest), (int)strlen("Address"));
}

void print_instructions(const struct screen *screen, const struct annotation *annotation,
                        struct listing *listing)
{
    if (!listing->instructions.count)
        return;

    size_t count = listing->instructions.count, left = count;
    part_list parts = parts_of(listing, annotation->is_whole);
    struct cost rest = listing->subject->cost;
    struct printing printing = {.columns = columns_for(screen, listing),
                                .annotation = annotation,
                                .address_width = address_width(listing)};

    printing.columns.has_taken =
        listing->figures->knows_branches || listing->figures->records.are_present;
    printing.columns.has_misses = listing->figures->records.has_mispredictions;
    printing.columns.has_cycles = listing->figures->records.has_cycles;
    for (const struct part *part = parts.items; part < parts.items + parts.count; part++) {
        const char *heading = pool_printf(&listing->pool, "%*s", printing.address_width, "Address");

        if (part->end - part->first < count)
            heading = pool_printf(&listing->pool, "%s  Part %zu of %zu: %.2f%%", heading,
                                  (size_t)(part - parts.items) + 1, parts.count,
                                  listing_share(listing, part->cost));
        putc('\n', screen->out);
        columns_print_heading(&printing.columns, heading);
        print_part(&printing, part);
        left -= part->end - part->first;
        rest.weight -= part->cost.weight;
    }
    if (left)
        fprintf(screen->out, "\n%s other instruction%s: %.2f%%. --all shows them.\n",
                grouped(left).text, plural(left), listing_share(listing, rest));
    free(parts.items);
}
