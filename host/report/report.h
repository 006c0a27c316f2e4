/* The `report` subcommand's output: one section for each source of the trace. */
#pragma once

#include "host/report/screen.h"
#include "host/report/sources.h"
#include "host/report/views.h"

enum report_view {
    VIEW_TABLE,
    VIEW_CALLEES,
    VIEW_CALLERS,
};

struct report_options {
    struct profile_options profile;
    enum report_view view;
    const char *function; /* where a tree starts, or NULL */
    bool by_total, without_total, folds_recursion;
    double least_percent;
    u64 most_rows; /* 0 for all */
};

struct section {
    struct source source;
    struct profile *profile;
    row_list rows;                /* for a table: those to show, in order */
    struct tree tree;             /* for the other views */
    const char *missing_function; /* what to say if that tree is empty */
};

struct report {
    struct trace *trace;
    const struct report_options *options;
    ARRAY(struct section) sections;
};

struct report report_make(struct trace *trace, const struct report_options *options);
void report_release(struct report *report);

/* Why the section has nothing to show; NULL if it has. */
const char *section_emptiness(const struct report *report, const struct section *section);

void report_print(const struct screen *screen, const struct report *report);
void report_print_json(FILE *out, const struct report *report);

/* A heading and one line a row, fitted to the screen. */
void print_rows(const struct screen *screen, const struct profile *profile, const row_list *rows,
                const char *unit, bool with_total);

void print_tree(const struct screen *screen, const struct report *report,
                const struct section *section);

/* Shortens the long names, for good, unless the screen is to have them in full. */
void fit_labels(const struct screen *screen, struct profile *profile);

/* Its name in at most `width` columns, marked where it is inlined or the kernel's. */
void print_marked_label(const struct screen *screen, const struct label *label, size_t width);

/* As a percentage of all that the filter let through. */
double share_of(const struct profile *profile, struct cost cost);
