/* Caller and callee trees. An only child stays under its parent, so that deep stacks fit. */
#include "host/report/report.h"
#include "host/util/text.h"

#define BRANCH_WIDTH   3
#define RECURSION_MARK " (recursive)"

struct level {
    size_t margin_size; /* before this node widened it */
    bool forks;         /* its children are drawn as branches */
};

struct tree_printer {
    const struct screen *screen;
    const struct profile *profile;
    const struct tree *tree;
    double least_percent;
    bool with_self;
    int count_width;
    struct buffer margin;
    ARRAY(struct level) levels;
};

static bool is_shown(const struct tree_printer *printer, u32 id)
{
    return id && share_of(printer->profile, printer->tree->nodes.items[id].total) >=
                     printer->least_percent;
}

static void print_line(const struct tree_printer *printer, const struct node *node,
                       const char *branch)
{
    const struct screen *screen = printer->screen;
    double total = share_of(printer->profile, node->total);
    size_t used =
        strlen("100.00%  ") * (printer->with_self ? 2 : 1) + (size_t)printer->count_width + 2;

    screen_print(screen, style_of_percent(total), "%6.2f%%  ", total);
    if (printer->with_self && node->self.count)
        fprintf(screen->out, "%6.2f%%  ", share_of(printer->profile, node->self));
    else if (printer->with_self)
        fputs("         ", screen->out);
    fprintf(screen->out, "%*s  ", printer->count_width, grouped(node->total.count).text);

    /* Where the margin would crowd out the name, its oldest part gives way. */
    size_t room = screen_room(screen, used), size = printer->margin.size;
    size_t shown = MIN(size, room / 2 / BRANCH_WIDTH * BRANCH_WIDTH);
    screen_print(screen, STYLE_FAINT, "%.*s%s", (int)shown,
                 (const char *)printer->margin.data + size - shown, branch);
    room -= shown + strlen(branch);

    bool marks = tree_is_folded_at(printer->tree, node) && room > 2 * strlen(RECURSION_MARK);
    print_marked_label(screen, &printer->profile->labels.items[node->label],
                       room - (marks ? strlen(RECURSION_MARK) : 0));
    if (marks)
        screen_print(screen, STYLE_FAINT, RECURSION_MARK);
    putc('\n', screen->out);
}

static bool enter(void *context, const struct tree_step *step)
{
    struct tree_printer *printer = context;
    const struct node *nodes = printer->tree->nodes.items, *node = step->node;

    if (!is_shown(printer, (u32)(node - nodes)))
        return false;

    bool is_branch = step->depth > 1 && printer->levels.items[step->depth - 2].forks;
    bool is_last = !is_shown(printer, node->next_sibling);

    if (step->depth == 1 && node != &nodes[nodes[ROOT_NODE].first_child])
        putc('\n', printer->screen->out);
    print_line(printer, node, !is_branch ? "" : is_last ? "`- " : "|- ");
    *array_push(&printer->levels) = (struct level){
        .margin_size = printer->margin.size,
        .forks = node->first_child && is_shown(printer, nodes[node->first_child].next_sibling),
    };
    if (is_branch)
        buffer_append(&printer->margin, is_last ? "   " : "|  ", BRANCH_WIDTH);
    return true;
}

static void leave(void *context, const struct tree_step *step)
{
    struct tree_printer *printer = context;

    printer->levels.count = step->depth - 1;
    printer->margin.size = printer->levels.items[printer->levels.count].margin_size;
}

void print_tree(const struct screen *screen, const struct report *report,
                const struct section *section)
{
    size_t digits = strlen(grouped(tree_total(&section->tree).count).text);
    struct tree_printer printer = {
        .screen = screen,
        .profile = section->profile,
        .tree = &section->tree,
        .least_percent = report->options->least_percent,
        .with_self = report->options->view == VIEW_CALLEES,
        .count_width = (int)MAX(digits, strlen("Count")),
    };

    buffer_extend(&printer.margin, 0);
    screen_print(screen, STYLE_HEADING, "%s  %*s  %s",
                 printer.with_self ? "  Total     Self" : "  Share", printer.count_width, "Count",
                 printer.with_self ? "Each calls those below" : "Each is called by those below");
    putc('\n', screen->out);
    tree_walk(&section->tree, &(struct tree_visitor){enter, leave}, &printer);
    free(printer.margin.data);
    free(printer.levels.items);
}
