#include <strings.h>
#include <unistd.h>

#include "host/cli/command.h"
#include "host/cli/reader_options.h"
#include "host/export/export.h"
#include "host/report/pt/profile.h"
#include "host/report/summary.h"
#include "host/trace/pt/chunks.h"
#include "host/util/destination.h"
#include "host/util/log.h"
#include "lib/string.h"

/* What a format makes use of, or needs. */
enum {
    IS_BINARY = 1 << 0,
    SEEKS = 1 << 1,
    TAKES_SORT = 1 << 2,
    TAKES_TITLE = 1 << 3,
    TAKES_INLINING = 1 << 4,
    NEEDS_TIMES = 1 << 5,
};

/* clang-format off */
#define EACH_FORMAT(X) \
    X(folded,    ".folded",    TAKES_SORT | TAKES_INLINING) \
    X(svg,       ".svg",       TAKES_SORT | TAKES_INLINING | TAKES_TITLE) \
    X(html,      ".html",      TAKES_INLINING | TAKES_TITLE) \
    X(pprof,     ".pprof",     IS_BINARY | TAKES_INLINING) \
    X(perfetto,  ".pftrace",   IS_BINARY | TAKES_INLINING | NEEDS_TIMES) \
    X(perf,      ".data",      IS_BINARY | SEEKS | NEEDS_TIMES) \
    X(callgrind, ".callgrind", 0) \
    X(bolt,      ".bolt",      0) \
    X(profgen,   ".profgen",   0) \
    X(pt,        ".pt",        IS_BINARY)
/* clang-format on */

#define NAME(name, suffix, traits)   #name,
#define FORMAT(name, suffix, traits) {suffix, traits, export_##name},

static const char *const format_names[] = {EACH_FORMAT(NAME) NULL};

static const struct format {
    const char *suffix;
    unsigned traits;
    void (*write)(const struct export *export);
} formats[] = {EACH_FORMAT(FORMAT)};

static struct export export = {.options = &profile_options};
static unsigned format_index;

static const struct option_spec options[] = {
    {"format", 'f', "FORMAT", "what to write; OUT's suffix can tell it too", take_choice,
     .target = &format_index, .choices = format_names},
    {"output", 'o', "OUT", "the file to write; - is stdout", take_text, .target = &export.path},
    {"title", 0, "TEXT", "for svg and html; the command line unless given", take_text,
     .target = &export.title},
    {"inverted", 0, NULL, "for svg: merge stacks from their leaves", take_flag,
     .target = &export.from_leaves},
    {"no-source", 0, NULL, "for html: quote no source file", take_flag,
     .target = &export.hides_source},
    {"period", 0, NULL, "for folded: count events or nanoseconds, not samples", take_flag,
     .target = &export.by_weight},
    {"call-chains", 0, NULL,
     "for perf: keep stacks beside branch records, which perf2bolt cannot read", take_flag,
     .target = &export.keeps_call_chains},
    {"longer-than", 0, "TIME",
     "for perfetto: only those of Intel PT's calls that are this long, such as 50us", take_seconds,
     .target = &export.shortest_call_ns},
    {0},
};

static unsigned format_of_suffix(const char *path)
{
    const char *suffix = strrchr(path, '.');

    for (unsigned i = 0; suffix && i < ARRAY_SIZE(formats); i++) {
        if (!strcasecmp(suffix, formats[i].suffix))
            return i;
    }
    fail("export needs --format to write %s; --help lists the formats",
         strcmp(path, "-") ? path : "to standard output");
}

static void reject_unless(bool is_used, const char *option)
{
    if (!is_used)
        option_reject(option, "on this format");
}

static void check_options(void)
{
    if (!export.path)
        fail("export needs a file to write; name it with -o OUT, or use -o - for stdout");
    if (!option_given("format"))
        format_index = format_of_suffix(export.path);

    const struct format *format = &formats[format_index];
    reject_unless(format->traits & TAKES_SORT, "sort");
    reject_unless(format->traits & TAKES_SORT, "lines");
    reject_unless(format->traits & TAKES_INLINING, "inline");
    reject_unless(format->traits & TAKES_INLINING, "no-inline");
    reject_unless(format->traits & TAKES_TITLE, "title");
    reject_unless(format->write == export_svg, "inverted");
    reject_unless(format->write == export_html, "no-source");
    reject_unless(format->write == export_folded, "period");
    reject_unless(format->write == export_perf, "call-chains");
    reject_unless(format->write == export_perfetto, "longer-than");
    if (format->traits & IS_BINARY && !strcmp(export.path, "-") && isatty(STDOUT_FILENO))
        fail("%s is a binary format, and stdout is a terminal; name a file with -o OUT",
             format_names[format_index]);
}

static int run(char **operands)
{
    const struct format *format = &formats[format_index];
    struct trace *trace = export.trace = open_input();

    (void)operands;
    if (option_given("longer-than") || format->write == export_pt) {
        pt_require(trace);
        if (!pt_is_chosen(trace, &profile_options.filter))
            fail("--event leaves out the Intel PT that this export is about; add " PT_EVENT_NAME);
    }
    if (format->traits & NEEDS_TIMES)
        pt_refuse_counts_alone(trace, &profile_options.filter);
    export.title =
        export.title ? pool_text(&trace->pool, bytes_of_text(export.title)) : trace_command(trace);

    struct destination destination = destination_open(export.path, format->traits & SEEKS);
    export.out = destination.file;
    format->write(&export);
    destination_close(&destination);
    summary_qualify_figures(trace);
    summary_warn_of_gaps(trace);
    trace_close(trace);
    return 0;
}

const struct command export_command = {
    .name = "export",
    .summary = "Write a flame graph, a web page, or a file for another viewer",
    .usage = "[-i FILE] --format FORMAT -o OUT [OPTIONS]",
    .example = "baretrace export --format html -o report.html\n"
               "baretrace export --format svg --sort thread,function -o flame.svg\n"
               "baretrace export --format perf -o perf.data && perf report",
    .groups = {&input_group, &(const struct option_group){"Output", options, check_options},
               &frames_group, &filter_group},
    .run = run,
};
