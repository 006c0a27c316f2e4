#include <inttypes.h>
#include <stdlib.h>

#include "host/cli/campaign.h"
#include "host/cli/command.h"
#include "host/cli/console_options.h"
#include "host/link/boot_log.h"
#include "host/machine/board.h"
#include "host/pack/image_files.h"
#include "host/pack/stick.h"
#include "host/util/clock.h"
#include "host/util/log.h"
#include "host/util/progress.h"
#include "host/util/quantity.h"
#include "host/util/signals.h"

#define HINT_AFTER (10 * NS_PER_SECOND)

/* What looks like a live console may be a command that replays a log, with more runs to come. */
#define NEXT_RUN_PATIENCE NS_PER_SECOND

static const char *output = DEFAULT_TRACE_PATH, *image, *table;
static struct console_request request;

struct pull {
    struct console console;
    struct file_source image_files;
    struct recording *recording; /* of the run that is arriving */
    char *path;
    struct campaign campaign;
    struct map runs_seen;
    struct map traces_of_job; /* by its number in a list, or 0: how many so far */
    u32 run;
    unsigned run_count;
    u64 began, ended_at; /* by monotonic_ns() */
    bool hinted, failed;
    struct transfer_meter meter;
};

static const struct option_spec pull_specs[] = {
    {"output", 'o', "FILE",
     "the trace (default baretrace.data); further runs go to FILE.2, FILE.3 and so on, and those "
     "of a list to FILE.job1, FILE.job2",
     take_text, .target = &output},
    {"baud", 0, "N", "the tty's rate (default 115200)", take_number, .target = &request.baud,
     .min = MIN_BAUD, .max = MAX_BAUD},
    {"image", 0, "FILE", "take symbols from this image, for files that are not on this machine",
     take_text, .target = &image},
    {"table", 0, "FILE", "write a row of CSV here for each job of `image --stat`", take_text,
     .target = &table},
    {"timeout", 0, "SECONDS", "stop listening after this long, and keep what came", take_seconds,
     .target = &request.patience},
    {0},
};

static const struct option_group pull_options = {"Options", pull_specs, NULL};

static void finish_run(struct pull *pull)
{
    if (!pull->recording)
        return;
    board_describe(pull->recording, request.name, &pull->console);
    streams_end_line(recording_streams(pull->recording));
    campaign_end_run(&pull->campaign, recording_trace(pull->recording));
    pull->failed |=
        !recording_finish(pull->recording, image ? &pull->image_files : NULL, SUMMARY_FULL);
    pull->recording = NULL;
    free(pull->path);
}

/* NULL for a run that only counts. */
static char *path_of_run(struct pull *pull, const struct frame *first)
{
    struct job_label_message label;

    if (!message_decode(&job_label_layout, first, &label))
        label = (struct job_label_message){0};
    if (label.events.size)
        return NULL;

    u64 job = label.name.size ? label.number : 0;
    u64 count = ++map_slot(&pull->traces_of_job, job, 0)->number;
    char *stem = job ? xprintf("%s.job%" PRIu64, output, job) : xstrdup(output);
    char *path = count > 1 ? xprintf("%s.%" PRIu64, stem, count) : xstrdup(stem);

    free(stem);
    return path;
}

static void begin_run(struct pull *pull, const struct frame *first)
{
    finish_run(pull);
    pull->run = first->run;
    pull->run_count++;
    pull->ended_at = 0;
    pull->path = path_of_run(pull, first);
    pull->recording = recording_open(pull->path);
    recording_keep_refusal(pull->recording);
    if (image)
        recording_find_files_in(pull->recording, &pull->image_files);
    map_slot(&pull->runs_seen, first->run, 0)->number = true;
}

static void take_frame(struct pull *pull, const struct frame *frame)
{
    if (!pull->recording || frame->run != pull->run) {
        if (is_link_message(frame->type) || map_get(&pull->runs_seen, frame->run, 0).number)
            return;
        begin_run(pull, frame);
    }
    recording_take(pull->recording, frame);
    campaign_take_frame(&pull->campaign, recording_trace(pull->recording), frame);
    if (frame->type == MSG_PANIC || (frame->type == MSG_END && !campaign_goes_on(&pull->campaign)))
        pull->ended_at = monotonic_ns();
}

static void take_frames(struct pull *pull)
{
    for (struct frame frame; connection_receive(pull->console.connection, &frame);)
        take_frame(pull, &frame);
    if (pull->recording)
        recording_flush(pull->recording);
}

static void show_progress(struct pull *pull, const struct connection_state *line)
{
    u64 size = pull->console.size;

    if (pull->recording) {
        board_show_transfer(&pull->meter, "pulling", line->bytes_read,
                            size ? size - MIN(size, line->bytes_read) : line->backlog);
    } else if (pull->console.is_live && !pull->hinted &&
               monotonic_ns() - pull->began > HINT_AFTER) {
        log_note("still waiting for %s: %s", request.name,
                 line->heard ? "the board has no run to give"
                             : board_silence_hint(&pull->console, line));
        pull->hinted = true;
    } else if (pull->console.is_live) {
        progress_say("waiting for a run; Ctrl-C stops");
    }
}

static bool is_done(const struct pull *pull, const struct connection_state *line)
{
    u64 now = monotonic_ns();

    if (stop_signal() || (request.patience && now - pull->began > request.patience))
        return true;
    if (!pull->console.is_live || !pull->ended_at)
        return false;
    return line->answered ? !line->has_more : now - pull->ended_at > NEXT_RUN_PATIENCE;
}

static struct connection_state listen_to_console(struct pull *pull)
{
    struct connection_state line;
    bool is_open;

    pull->began = monotonic_ns();
    do {
        is_open = console_pump(&pull->console);
        take_frames(pull);
        line = connection_state(pull->console.connection);
        show_progress(pull, &line);
    } while (is_open && !is_done(pull, &line));
    connection_stop_reading(pull->console.connection);
    take_frames(pull);
    progress_clear();
    return line;
}

static _Noreturn void fail_for_no_run(const struct console *console,
                                      const struct connection_state *line)
{
    exit_if_stopped();
    if (line->heard)
        fail("%s has baretrace's announcements but no run; start one with `record --target`, or "
             "bake a program into the image",
             request.name);
    if (console->is_live || boot_log_has_halted(line->boot_log))
        fail("no run came from %s: %s", request.name, board_silence_hint(console, line));
    fail("%s holds no baretrace output in its %s; save the log from before the board boots, at "
         "the image's baud rate",
         request.name, format_size(line->bytes_read).text);
}

static int run_pull(char **operands)
{
    struct pull pull = {0};

    request.name = operands[0];
    if (table) {
        output_check_path(table);
        refuse_to_replace_trace(table);
    }
    if (!image && is_stick(request.name))
        image = stick_read_image(request.name);
    if (image)
        pull.image_files = image_files(image);
    signals_catch();
    pull.console = console_open(&request);

    struct connection_state line = listen_to_console(&pull);
    struct console closed = pull.console;

    console_close(&closed);
    if (!pull.run_count)
        fail_for_no_run(&pull.console, &line);
    finish_run(&pull);
    campaign_finish(&pull.campaign, table);
    free(pull.runs_seen.entries);
    free(pull.traces_of_job.entries);
    return pull.failed ? EXIT_FAILED : 0;
}

const struct command pull_command = {
    .name = "pull",
    .summary = "Get a trace from a stick, a console, a saved log or a memory window",
    .usage = "[-o FILE] [--baud N] [--image FILE] [--table FILE] CONSOLE",
    .description =
        "CONSOLE is a tty, tcp:HOST:PORT, exec:COMMAND, a saved log, a memory window (live or "
        "dumped), - for stdin, or a stick of `image --to-stick`: its device, image or folder. A "
        "live console is read to the end of the run; where the board hears us, it sends the run "
        "from its start and repeats what was damaged. A log or a stick gives every run in it. The "
        "program's output passes through.",
    .example = "baretrace pull --image lab.img /dev/ttyUSB0\n"
               "baretrace pull 'exec:ipmitool -I lanplus -H bmc -U admin -E sol activate'\n"
               "baretrace pull minicom.cap",
    .groups = {&pull_options},
    .min_operands = 1,
    .max_operands = 1,
    .run = run_pull,
};
