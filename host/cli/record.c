#include <stdlib.h>
#include <sys/stat.h>

#include "host/cli/command.h"
#include "host/cli/counter_options.h"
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

static void take_frame(void *passes, const struct frame *frame)
{
    passes_take_frame(passes, frame);
}

/* Returns the status. `may_go_on` says whether another run could follow. */
static int record_once(const struct machine *machine, const struct job *job, const char *path,
                       bool *may_go_on)
{
    struct session_plan plan = {
        .job = job, .on_frame = counter_passes() ? take_frame : NULL, .context = counter_passes()};
    int status;

    do {
        plan.recording = recording_open(path);
        if (option_given("exact"))
            recording_keep_counts(plan.recording);
        status = machine_run(machine, &plan);
    } while (machine_calls_for_rerun(plan.recording));
    *may_go_on = run_can_be_repeated(recording_trace(plan.recording));
    if (!recording_finish(plan.recording, NULL, quiet ? SUMMARY_PROBLEMS : SUMMARY_FULL))
        return EXIT_FAILED;
    return status;
}

/* FILE.2 and so on; but a device or a pipe takes them all. */
static char *path_of_pass(size_t pass)
{
    struct stat status;

    return !stat(output, &status) && !S_ISREG(status.st_mode) ? xstrdup(output)
                                                              : xprintf("%s.%zu", output, pass + 1);
}

static int run_record(char **command)
{
    struct job *job = job_from_options(command, true);
    const struct machine *machine = machine_from_options(capture_needs());
    bool may_go_on;

    capture_add_to_job(job, machine);
    struct passes *passes = counter_passes();

    if (passes) {
        passes->setup.may_repeat = !passes->setup.topdown_level; /* that needs one trace */
        passes_select(passes, 0);
    }
    int status = record_once(machine, job, output, &may_go_on);

    for (size_t pass = 1; passes && pass < passes->count && may_go_on; pass++) {
        char *path = path_of_pass(pass);

        log_note(
            "the events outnumber the counters, so the program runs again: %zu of %zu, into %s",
            pass + 1, passes->count, path);
        passes_select(passes, pass);
        int later_status = record_once(machine, job, path, &may_go_on);

        status = later_status ? later_status : status;
        free(path);
    }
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
