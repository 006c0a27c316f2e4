#include "host/export/flame_graph.h"

#include <stdlib.h>

#include "host/export/assets.h"
#include "host/util/text.h"

#define IMAGE_WIDTH     1200
#define MARGIN          12
#define GRAPH_WIDTH     (IMAGE_WIDTH - 2 * MARGIN)
#define HEADER_HEIGHT   64
#define FOOTER_HEIGHT   30
#define ROW_HEIGHT      18
#define CHARACTER_WIDTH 7.25 /* of the 12 pixel monospace font */
#define TEXT_INSET      4
#define LEAST_WIDTH     0.1
#define LEAST_LETTERS   3

struct drawing {
    FILE *out;
    const struct flame_graph *graph;
    double scale; /* pixels for a unit of width */
    size_t depth;
    ARRAY(double) next_x; /* where the next frame at each depth starts */
};

static double pixels_of(const struct drawing *drawing, const struct node *node)
{
    const struct flame_graph *graph = drawing->graph;
    double pixels = graph->width(graph, (u32)(node - graph->tree->nodes.items)) * drawing->scale;

    /* Absurd periods can wrap a sum, and make a frame outweigh the root. */
    return MIN(pixels, IMAGE_WIDTH);
}

static bool measure_depth(void *context, const struct tree_step *step)
{
    struct drawing *drawing = context;

    if (pixels_of(drawing, step->node) < LEAST_WIDTH)
        return false;
    drawing->depth = MAX(drawing->depth, step->depth);
    return true;
}

static void print_fitted(FILE *out, const char *text, double pixels)
{
    char *fitted = text_cut(text, (size_t)(pixels / CHARACTER_WIDTH));

    text_print_markup(out, fitted);
    free(fitted);
}

static size_t header_height(const struct flame_graph *graph)
{
    return HEADER_HEIGHT + graph->caveats.count * ROW_HEIGHT;
}

static void draw_frame(const struct drawing *drawing, u32 node, size_t depth, double x,
                       double width)
{
    const struct flame_graph *graph = drawing->graph;
    const char *name = graph->labels[graph->tree->nodes.items[node].label].name;
    struct colour colour = graph->colour(graph, node);
    size_t y = header_height(drawing->graph) + (drawing->depth - depth) * ROW_HEIGHT;
    FILE *out = drawing->out;

    fputs("<g><title>", out);
    text_print_markup(out, name);
    fputs(" (", out);
    graph->describe(graph, node, out);
    fprintf(out,
            ")</title><rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" rx=\"2\" "
            "fill=\"#%02x%02x%02x\"/><text x=\"%.2f\" y=\"%zu\">",
            x, y, width, ROW_HEIGHT - 1, colour.red, colour.green, colour.blue, x + TEXT_INSET,
            y + ROW_HEIGHT - 5);
    if (width >= 2 * TEXT_INSET + LEAST_LETTERS * CHARACTER_WIDTH)
        print_fitted(out, name, width - 2 * TEXT_INSET);
    fputs("</text></g>\n", out);
}

static bool draw_node(void *context, const struct tree_step *step)
{
    struct drawing *drawing = context;
    double width = pixels_of(drawing, step->node), x = drawing->next_x.items[step->depth - 1];

    drawing->next_x.items[step->depth - 1] += width;
    if (width < LEAST_WIDTH)
        return false;
    draw_frame(drawing, (u32)(step->node - drawing->graph->tree->nodes.items), step->depth, x,
               width);
    drawing->next_x.count = step->depth;
    *array_push(&drawing->next_x) = x;
    return true;
}

static void draw_caption(FILE *out, const char *attribute, size_t y, const char *text,
                         double pixels)
{
    fprintf(out, "<text %s x=\"%d\" y=\"%zu\">", attribute, MARGIN, y);
    print_fitted(out, text, pixels);
    fputs("</text>\n", out);
}

static void draw_surround(FILE *out, const struct flame_graph *graph, size_t height)
{
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
            "viewBox=\"0 0 %d %zu\">\n<style>\n%s</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fcfbf9\"/>\n",
            IMAGE_WIDTH, height, IMAGE_WIDTH, height, flame_graph_css);
    draw_caption(out, "id=\"title\"", 28, graph->title, GRAPH_WIDTH * 0.6);
    draw_caption(out, "id=\"subtitle\"", 48, graph->subtitle, GRAPH_WIDTH * 1.1);
    for (size_t i = 0; i < graph->caveats.count; i++)
        draw_caption(out, "class=\"caveat\"", 48 + (i + 1) * ROW_HEIGHT, graph->caveats.items[i],
                     GRAPH_WIDTH * 1.1);
    draw_caption(out, "id=\"status\"", height - 10, graph->legend, GRAPH_WIDTH);
    fprintf(out, "<text id=\"search\" x=\"%d\" y=\"28\"/>\n", IMAGE_WIDTH - MARGIN);
}

void flame_graph_write(FILE *out, const struct flame_graph *graph)
{
    double whole = graph->width(graph, ROOT_NODE);
    struct drawing drawing = {
        .out = out, .graph = graph, .scale = whole > 0 ? GRAPH_WIDTH / whole : 0};

    tree_walk(graph->tree, &(struct tree_visitor){.enter = measure_depth}, &drawing);
    draw_surround(out, graph,
                  header_height(graph) + (drawing.depth + 1) * ROW_HEIGHT + FOOTER_HEIGHT);
    fputs("<g id=\"frames\">\n", out);
    draw_frame(&drawing, ROOT_NODE, 0, MARGIN, GRAPH_WIDTH);
    *array_push(&drawing.next_x) = MARGIN;
    tree_walk(graph->tree, &(struct tree_visitor){.enter = draw_node}, &drawing);
    fprintf(out, "</g>\n<script type=\"text/ecmascript\"><![CDATA[\n%s]]></script>\n</svg>\n",
            flame_graph_js);
    free(drawing.next_x.items);
}
