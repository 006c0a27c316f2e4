/* What `stat` gathers from its runs, and how it prints that. */
#pragma once

#include <stdio.h>

#include "host/machine/passes.h"
#include "host/report/topdown.h"

/* A figure over several runs. */
struct series {
    u64 count;
    double mean, squares; /* the sum of the squared distances from the mean */
};

enum count_scope {
    SCOPE_WHOLE,
    SCOPE_CPU,
    SCOPE_THREAD,
    SCOPE_PROCESS,
};

struct count_row {
    u64 id;
    char *label; /* "CPU0" or "gzip-1000"; NULL for the whole */
    bool in_this_run;
    u64 this_run[TALLY_COLUMNS], calls_in_this_run;
    struct series columns[TALLY_COLUMNS]; /* times are in ns */
    struct series calls;                  /* of a region */
};

/* Fill in the first three, and leave the rest zeroed. */
struct counts {
    const struct event_list *list;
    const struct passes *passes;
    enum count_scope scope;

    ARRAY(struct count_row) rows;
    struct map row_places;
    struct count_row whole; /* the sum of the CPUs, whatever the scope */
    ARRAY(struct count_row) regions;
    u64 began, ended; /* this run */
    struct series elapsed, interrupts, smis, effective_mhz;
    struct series microjoules[ENERGY_DOMAIN_COUNT];
    u64 microcode;
    u64 modelled; /* a bit for each request */
    struct topdown topdown;
    char *command, *machine, *processor;
    u64 cpu_count;
    enum pmu_kind pmu;
    char *flaw;        /* the first reason why these counts must not be compared; or NULL */
    const char *stamp; /* with -I, what stands in the column of times */
    bool is_emulated;
    bool was_switched_on; /* in any run */
};

/* Forgets what a run that broke off has left. */
void counts_begin_run(struct counts *counts);

/* For each frame of a run; then once it has ended. The second is false if it counted nothing. */
void counts_take_frame(struct counts *counts, const struct trace *trace, const struct frame *frame);
bool counts_end_run(struct counts *counts, struct trace *trace);
void counts_free(struct counts *counts);

/* The part of counts_end_run() that also serves an interval of a run. */
void counts_end_stretch(struct counts *counts, struct trace *trace);

/* `columns` are as in a tally. */
void count_row_add(struct count_row *row, struct bytes columns);

/* The standard error of the mean, which is what perf gives. */
double series_spread(const struct series *series);

/* Over all runs. */
u64 series_total(const struct series *series);

/* How often each event was counted. */
size_t counts_repeats(const struct counts *counts);

/* One event of one row. */
struct count_value {
    const struct series *series;
    const char *absence; /* "not supported" or "not counted"; NULL if there is a count */
    u64 count;           /* the mean, rounded; times are in ns and energy in microjoules */
    bool is_modelled;
};
struct count_value counts_value(const struct counts *counts, const struct count_row *row,
                                const struct event *event);

/* The same for a table. The caller frees both. */
struct count_cell {
    char *heading, *value;
};
struct count_cell counts_cell(const struct counts *counts, const struct count_row *row,
                              const struct event *event);

/* Fills `tally` for topdown.h. */
void counts_tally(const struct count_row *row, double tally[TALLY_COLUMNS]);

/* `settings` are the options that bear on the counts, and `status` is the program's. */
void counts_print_json(FILE *out, const struct counts *counts, const char *settings, int status);

/* As perf stat lays them out; with a `separator`, as perf stat -x does. */
void counts_print(FILE *out, const struct counts *counts, const char *separator);

/* The same two for one interval, which ends `time_ns` after counting began. */
void counts_print_interval_json(FILE *out, const struct counts *counts, u64 time_ns,
                                u64 duration_ns);
void counts_print_interval(FILE *out, const struct counts *counts, const char *separator,
                           bool with_heading);
