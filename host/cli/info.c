#include "host/report/info.h"
#include "host/cli/command.h"
#include "host/cli/reader_options.h"
#include "host/report/summary.h"

static bool as_json;

static const struct option_spec options[] = {
    {"json", 0, NULL, "print JSON", take_flag, .target = &as_json},
    {0},
};

static int run(char **operands)
{
    struct trace *trace = trace_open(input_path);

    (void)operands;
    if (as_json) {
        info_print_json(stdout, trace);
    } else {
        struct screen screen = screen_open(false);

        info_print(&screen, trace);
    }
    fflush(stdout);
    summary_warn_of_gaps(trace);
    trace_close(trace);
    return 0;
}

const struct command info_command = {
    .name = "info",
    .summary = "Describe a trace: the run, the machine, and what was lost",
    .usage = "[-i FILE] [--json]",
    .example = "baretrace info\n"
               "baretrace info -i board.data --json | jq .samples_lost",
    .groups = {&input_group, &(const struct option_group){"Output", options, NULL}},
    .run = run,
};
