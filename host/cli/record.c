#include "host/cli/capture_options.h"
#include "host/cli/command.h"
#include "host/cli/machine_options.h"
#include "host/util/log.h"

static const char *output = DEFAULT_TRACE_PATH;
static bool quiet;

static const struct option_spec record_specs[] = {
    {"output", 'o', "FILE", "the trace (default baretrace.data); an existing one becomes FILE.old",
     take_text, .target = &output},
    {"quiet", 'q', NULL, "end with only what went wrong, and no summary", take_flag,
     .target = &quiet},
    {0},
};

static const struct option_group record_options = {"Options", record_specs, NULL};

static int run_record(char **command)
{
    struct job *job = job_from_options(command, true);
    const struct machine *machine = machine_from_options(capture_needs());

    capture_add_to_job(job, machine);
    const struct session_plan plan = {.job = job, .recorder = recorder_open(output)};
    int status = machine_run(machine, &plan);

    if (!recorder_finish(plan.recorder, NULL, quiet ? SUMMARY_PROBLEMS : SUMMARY_FULL))
        return EXIT_FAILED;
    return status;
}

const struct command record_command = {
    .name = "record",
    .summary = "Run a program and record where it spends its time",
    .usage = "[CAPTURE] [MACHINE] [-o FILE] -- PROG ARGS",
    .description =
        "Runs a Linux x86-64 program on a machine with no operating system, and writes a trace. "
        "The program sees this directory, environment and stdin, and its output and exit status "
        "pass through. Files that it writes come back under FILE.files/. Ctrl-C stops the run and "
        "keeps the trace; SIGUSR1 prints where every thread is.",
    .example = "baretrace record -- gzip -9 -c big.txt > big.txt.gz\n"
               "baretrace record --cpus 4 -F 4999 -o xz.data -- xz -T4 -k big.txt",
    .groups = {&record_options, CAPTURE_GROUPS, MACHINE_GROUPS},
    .takes_program = true,
    .min_operands = 1,
    .run = run_record,
};
