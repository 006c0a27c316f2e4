#include "host/machine/target.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#include "host/link/boot_log.h"
#include "host/link/file_shrinker.h"
#include "host/machine/board.h"
#include "host/trace/kernel_symbols.h"
#include "host/util/clock.h"
#include "host/util/log.h"
#include "host/util/quantity.h"
#include "host/util/signals.h"
#include "host/util/text.h"

#define HINT_AFTER    (5 * NS_PER_SECOND)
#define ANSWER_LIMIT  (300 * NS_PER_SECOND) /* a server may still be booting */
#define SILENCE_LIMIT (30 * NS_PER_SECOND)
#define WORTH_TELLING (16 * KIB)

struct target {
    const char *name;
    struct console console;
    struct file_shrinker shrinker;
    bool told_of_silence;
};

static struct target board;

/* One step of a wait before the run, when there is nothing to save yet. */
static struct connection_state attend(struct target *target)
{
    bool is_open = console_pump(&target->console);
    struct connection_state line = connection_state(target->console.connection);

    exit_if_stopped();
    if (!is_open)
        fail("%s closed before the job started; check that nobody else is using it", target->name);
    if (line.restarted)
        fail("the board at %s restarted before the job started; try again", target->name);
    if (line.answered && line.silence > SILENCE_LIMIT)
        fail("the board at %s has stopped answering; look at its screen, and reset it",
             target->name);
    return line;
}

static void wait_for_answer(struct target *target, u64 timeout)
{
    u64 began = monotonic_ns(), limit = timeout ? MAX(timeout, HINT_AFTER) : ANSWER_LIMIT;
    struct connection_state line;
    bool hinted = false;

    while (!(line = attend(target)).answered) {
        u64 waited = monotonic_ns() - began;

        if (waited > limit || (!line.heard && boot_log_has_halted(line.boot_log)))
            fail("no board answers at %s: %s", target->name,
                 board_silence_hint(&target->console, &line));
        if (waited > HINT_AFTER && !hinted) {
            log_note("still waiting for %s: %s", target->name,
                     board_silence_hint(&target->console, &line));
            hinted = true;
        }
    }
    if (!line.takes_jobs)
        fail("the board at %s has a job baked in; get its trace with `baretrace pull`, or boot an "
             "image made with no program",
             target->name);
}

/* The line is ours now, so whoever started that run has gone. */
static void stop_abandoned_run(struct target *target)
{
    struct connection *connection = target->console.connection;
    struct frame frame;

    if (!connection_state(connection).busy)
        return;
    log_note("stopping an earlier job that is still running on the board");
    connection_send_message(connection, &control_layout,
                            &(struct control_message){CONTROL_STOP, SIGTERM});
    while (attend(target).busy)
        while (connection_receive(connection, &frame))
            continue;
}

/* Returns whether we have the symbols of the kernel that holds them. */
static bool learn_held_files(struct target *target)
{
    struct held_message held;
    struct frame frame;

    connection_send(target->console.connection, MSG_HELD_REQUEST, (struct bytes){0});
    for (;; attend(target)) {
        while (connection_receive(target->console.connection, &frame)) {
            if (!message_decode(&held_layout, &frame, &held))
                continue;
            if (!held.hashes.size)
                return kernel_is_known(held.kernel_build_id);
            file_shrinker_note_held(&target->shrinker, held.hashes);
        }
    }
}

static void learn_kernel(struct target *target)
{
    struct transfer_meter meter = {0};
    struct buffer pack = {0};
    struct frame frame;

    log_note("the board runs another build of baretrace; fetching its kernel's symbols");
    connection_send(target->console.connection, MSG_KERNEL_SYMBOLS_REQUEST, (struct bytes){0});
    while (pack.size <= MAX_KERNEL_PACK_SIZE) {
        if (!connection_receive(target->console.connection, &frame))
            board_show_transfer(&meter, "fetching", pack.size, attend(target).backlog);
        else if (frame.type == MSG_KERNEL_SYMBOLS && frame.payload.size)
            buffer_append(&pack, frame.payload.data, frame.payload.size);
        else if (frame.type == MSG_KERNEL_SYMBOLS)
            break;
    }
    log_erase_progress();
    if (!kernel_pack_keep(bytes_of_buffer(&pack)))
        log_warning("the board's image holds no sound symbols; write it again to name its kernel");
    free(pack.data);
}

static void send_job(struct target *target, const struct job *job, const struct frame_sink *sink)
{
    const struct file_shrinker *shrinker = &target->shrinker;
    struct transfer_meter meter = {0};

    job_send(job, sink);

    u64 size = connection_state(target->console.connection).unsent;
    if (size >= WORTH_TELLING)
        log_note("sending %" PRIu64 " file%s in %s; the board already holds %" PRIu64,
                 shrinker->files_sent, plural(shrinker->files_sent), format_size(size).text,
                 shrinker->files_held);
    for (u64 left = size; left; left = MIN(attend(target).unsent, size))
        board_show_transfer(&meter, "sending the job", size - left, left);
    log_erase_progress();
}

/*
 * A board with one CPU and no UART interrupt is silent while its program runs, so this only says.
 */
static bool watch_board(void *context)
{
    struct target *target = context;
    u64 silence = connection_state(target->console.connection).silence;

    if (silence > SILENCE_LIMIT && !target->told_of_silence)
        log_note("the board has been silent for %s; Ctrl-C keeps the trace so far",
                 format_duration(SILENCE_LIMIT).text);
    target->told_of_silence = silence > SILENCE_LIMIT;
    return true;
}

static void close_console(void)
{
    console_close(&board.console);
}

void target_open(const struct console_request *request)
{
    if (board.name)
        return;
    board = (struct target){.name = request->name, .console = console_open(request)};
    if (atexit(close_console))
        fail("cannot arrange to close %s", board.name);
    wait_for_answer(&board, request->patience);
    stop_abandoned_run(&board);
}

int target_run(const struct session_plan *plan)
{
    struct connection *connection = board.console.connection;

    board.shrinker = (struct file_shrinker){.line = sink_into_connection(connection)};
    struct frame_sink sink = file_shrinker_sink(&board.shrinker);

    if (!learn_held_files(&board))
        learn_kernel(&board);
    send_job(&board, plan->job, &sink);

    enum session_end end =
        session_run(plan, &(struct session_link){connection, watch_board, &board, &sink});
    if (end == SESSION_MACHINE_LOST)
        log_note(connection_state(connection).restarted
                     ? "the board restarted before the run ended"
                     : "the console closed before the run ended; `baretrace pull` gets the rest");
    board_describe(plan->recording, board.name, &board.console);
    file_shrinker_free(&board.shrinker);
    return session_exit_status(plan, end);
}
