#include "host/cli/command.h"
#include "host/cli/reader_options.h"
#include "host/export/mem_html.h"
#include "host/report/summary.h"
#include "host/util/destination.h"
#include "host/util/log.h"

#define ROWS_IN_TEXT 10
#define ROWS_IN_HTML 100

static const char *object_name, *html_path;
static unsigned ranking;
static u64 most_rows;
static bool as_json, as_dump, without_pager;

/* In the order of enum ranking. */
static const char *const rankings[] = {"accesses", "latency", NULL};

static const struct option_spec options[] = {
    {"object", 0, "OBJECT",
     "show one object, by rank, name or address: where it was allocated, who touches it and when",
     take_text, .target = &object_name},
    {"sort", 's', "ORDER", "rank by accesses (the default) or by latency", take_choice,
     .target = &ranking, .choices = rankings},
    {"top", 0, "N", "show the first N of each ranking (10 in text, 100 in HTML, all in JSON)",
     take_number, .target = &most_rows, .min = 1},
    {"json", 0, NULL, "print JSON", take_flag, .target = &as_json},
    {"html", 0, "FILE", "write a page with each object's timeline; - is stdout", take_text,
     .target = &html_path},
    {"dump", 'D', NULL, "print each sample, decoded, with its raw registers", take_flag,
     .target = &as_dump},
    FULL_NAMES_OPTION,
    {"stdio", 0, NULL, "use no pager", take_flag, .target = &without_pager},
    {0},
};

static void check_options(void)
{
    static const char *const about_rankings[] = {"object", "sort", "top", "json", "html"};

    option_reject("event", "on mem, which reads every event of accesses");
    for (size_t i = 0; as_dump && i < ARRAY_SIZE(about_rankings); i++)
        option_reject(about_rankings[i], "with --dump");
    if (html_path) {
        option_reject("json", "with --html");
        option_reject("object", "with --html, where you click on one");
    }
    if (!most_rows)
        most_rows = as_json ? UINT64_MAX : html_path ? ROWS_IN_HTML : ROWS_IN_TEXT;
}

static void show(struct mem_analysis *analysis)
{
    struct mem_view view = {analysis, object_name ? mem_object_named(analysis, object_name) : NULL,
                            most_rows};

    if (html_path) {
        struct destination page = destination_open(html_path, false);

        mem_write_html(page.file, &view);
        destination_close(&page);
    } else if (as_json) {
        mem_print_json(&(struct json){.out = stdout}, &view);
    } else {
        struct screen screen = open_screen(!without_pager);

        mem_print(&screen, &view);
    }
}

static int run(char **operands)
{
    struct trace *trace = open_input();

    (void)operands;
    if (!trace_has_memory_samples(trace))
        fail("%s has no IBS samples and none of PEBS; use `baretrace record --mem` or `record "
             "--ibs`",
             trace->path);
    if (as_dump) {
        summary_warn_of_gaps(trace);
        mem_dump(stdout, trace, &profile_options.filter);
    } else {
        struct mem_analysis *analysis = mem_analyse(trace, &profile_options.filter, ranking);

        summary_warn_of_gaps(trace);
        show(analysis);
        mem_analysis_free(analysis);
    }
    trace_close(trace);
    return 0;
}

const struct command mem_command = {
    .name = "mem",
    .summary = "Show the objects, threads and nodes of sampled loads and stores",
    .usage = "[-i FILE] [--json] [OPTIONS]",
    .description =
        "Ranks heap blocks, mappings, variables and stacks by their sampled loads and stores, and "
        "says what to change where the pattern is clear. Latency is the share of all cycles that "
        "loads waited beyond the L1, and Mean is the cycles for each such load. With --thread it "
        "shows the objects that one thread touches.",
    .example = "baretrace record --mem --cpus 2 --numa 2 -- ./server\n"
               "baretrace mem --sort latency\n"
               "baretrace mem --object 1\n"
               "baretrace mem --html mem.html",
    .groups = {&input_group, &(const struct option_group){"Views", options, check_options},
               &filter_group},
    .run = run,
};
