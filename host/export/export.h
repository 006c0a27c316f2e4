/* The formats that other viewers open. Each is listed in host/cli/export.c. */
#pragma once

#include <stdio.h>

#include "host/report/sources.h"

struct export
{
    FILE *out;
    const char *path; /* where it will lie, or "-" */
    struct trace *trace;
    const struct profile_options *options;
    const char *title;      /* safe text */
    bool by_weight;         /* folded lines count events or ns, not samples */
    bool from_leaves;       /* the flame graph is merged from the leaves */
    bool hides_source;      /* the page quotes no source file */
    bool keeps_call_chains; /* beside branch records, in perf.data */
    u64 shortest_call_ns;   /* in PT's timeline */
};

void export_folded(const struct export *export);
void export_svg(const struct export *export);
void export_html(const struct export *export);
void export_pprof(const struct export *export);
void export_perfetto(const struct export *export);
void export_callgrind(const struct export *export);
void export_bolt(const struct export *export);
void export_profgen(const struct export *export);
void export_pt(const struct export *export);

/* `out` must be able to seek. */
void export_perf(const struct export *export);

/* Starts a page in the HTML report's style (web/report.css), up to the start of its body. */
void html_begin(FILE *out, const char *title);
