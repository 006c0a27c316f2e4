#include <stdlib.h>
#include <sys/ioctl.h>

#include "host/cli/capture_options.h"
#include "host/cli/command.h"
#include "host/cli/machine_options.h"
#include "host/cli/reader_options.h"
#include "host/report/live.h"
#include "host/util/clock.h"
#include "host/util/log.h"
#include "host/util/progress.h"

#define PLAIN_COLUMNS 100
#define PLAIN_ROWS    24
#define MOST_COLUMNS  140

static const char *output;
static u64 interval = NS_PER_SECOND;

static const struct option_spec top_specs[] = {
    {"interval", 'd', "SECONDS", "the time between updates (default 1)", take_seconds,
     .target = &interval, .min = 100 * NS_PER_MS},
    {"output", 'o', "FILE", "also keep the trace", take_text, .target = &output},
    PID_OPTION,
    NO_NATIVE_OPTION,
    {0},
};

static void check_options(void)
{
    option_reject("topdown", "in top; use `baretrace stat --topdown`");
}

static const struct option_group top_options = {"Options", top_specs, check_options};

struct display {
    struct recording *recording;
    struct live_view *view;
    char *text;
    u64 last_update;
};

static struct live_layout layout_of_terminal(void)
{
    struct winsize window;

    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) || !window.ws_row)
        return (struct live_layout){PLAIN_COLUMNS, PLAIN_ROWS};
    /* The cursor rests on a row of its own. */
    return (struct live_layout){MIN(window.ws_col, MOST_COLUMNS), window.ws_row - 1U};
}

static void update(struct display *display)
{
    size_t size;

    free(display->text);
    FILE *out = open_memstream(&display->text, &size);

    if (!out)
        fail("out of memory");
    live_view_print_recent(display->view, out, layout_of_terminal());
    fclose(out);
    if (!isatty(STDERR_FILENO))
        fprintf(stderr, "%s\n", display->text);
}

/* Draws at every tick, since the program's output erases the view and scrolls by above it. */
static void on_tick(void *context)
{
    struct display *display = context;
    u64 now = monotonic_ns();

    if (!recording_trace(display->recording)->has_run) {
        display->last_update = now - interval / 2;
    } else if (now - display->last_update >= interval) {
        display->last_update = now;
        update(display);
    }
    if (display->text && isatty(STDERR_FILENO))
        progress_show_lines(display->text);
}

static int run_top(char **command)
{
    if (!output) {
        option_reject("pt", "in top without -o FILE");
        option_reject("exact", "in top without -o FILE");
        option_reject("off-cpu", "in top without -o FILE");
    }
    struct job *job = job_from_options(command, true);
    const struct machine *machine = machine_from_options(capture_needs());

    capture_add_to_job(job, machine);
    if (!job->settings.frequency && !option_given("event") &&
        !(capture_needs() & ~(unsigned)(FACILITY_PT | FACILITY_KERNEL)))
        fail("top shows samples, and these options take none; give -F a rate");

    struct display display = {.recording = recording_open(output)};
    struct trace *trace = recording_trace(display.recording);

    trace->python.hides_native = hides_native;
    display.view = live_view_new(trace, &profile_options.filter);
    int status = machine_run(machine, &(struct session_plan){.job = job,
                                                             .recording = display.recording,
                                                             .on_tick = on_tick,
                                                             .context = &display});

    streams_end_line(recording_streams(display.recording));
    if (trace->has_run && !trace_was_refused(trace))
        live_view_print_whole(display.view, stderr, layout_of_terminal());
    live_view_free(display.view);
    free(display.text);
    return recording_finish(display.recording, NULL, SUMMARY_FULL) ? status : EXIT_FAILED;
}

const struct command top_command = {
    .name = "top",
    .summary = "Watch the hottest functions while a program runs",
    .usage = "[CAPTURE] [MACHINE] -- PROG ARGS",
    .description =
        "Runs a program as record does, and shows on stderr where each CPU is and which functions "
        "have been hottest lately. The program's own output scrolls by above the view. It ends, at "
        "the program's exit or at Ctrl-C, with the table for the whole run.",
    .example = "baretrace top --cpus 2 -- xz -T2 -c big.txt > big.txt.xz",
    .groups = {&top_options, CAPTURE_GROUPS, MACHINE_GROUPS},
    .takes_program = true,
    .min_operands = 1,
    .run = run_top,
};
