/* A flame graph as one SVG file. It is whole as a picture; in a browser it zooms and searches. */
#pragma once

#include <stdio.h>

#include "host/report/caveats.h"
#include "host/report/diff.h"

struct colour {
    u8 red, green, blue;
};

struct flame_graph {
    const char *title, *subtitle, *legend;
    sentences caveats;
    const struct tree *tree; /* settled */
    const struct label *labels;

    /* Each is about one node, the root included. A child is no wider than its parent. */
    double (*width)(const struct flame_graph *graph, u32 node);
    struct colour (*colour)(const struct flame_graph *graph, u32 node);
    void (*describe)(const struct flame_graph *graph, u32 node, FILE *out); /* as markup */
    const void *context;
};

void flame_graph_write(FILE *out, const struct flame_graph *graph);

/* Red for what grew, blue for what shrank. */
void flame_graph_write_diff(FILE *out, const struct diff *diff);
