#include "host/machine/target.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/link/boot_log.h"
#include "host/link/file_shrinker.h"
#include "host/machine/board.h"
#include "host/machine/reset.h"
#include "host/trace/kernel_symbols.h"
#include "host/util/clock.h"
#include "host/util/log.h"
#include "host/util/progress.h"
#include "host/util/quantity.h"
#include "host/util/signals.h"
#include "host/util/text.h"

#define HINT_AFTER    (5 * NS_PER_SECOND)
#define ANSWER_LIMIT  (300 * NS_PER_SECOND) /* a server may still be booting */
#define SILENCE_LIMIT (30 * NS_PER_SECOND)
#define INATTENTION   NS_PER_SECOND
#define WORTH_TELLING (16 * KIB)

struct target {
    const char *name;
    struct console_request request;
    struct console console;
    struct file_shrinker shrinker;
    bool told_of_silence;

    /* For --reset. */
    u64 listening_since, last_listened; /* by monotonic_ns() */
    bool has_hung, has_sent_input, owes_rerun, is_rerun;
};

static struct target board;

/* Silence counts only while we listen: a full pipe or Ctrl-Z may have kept us from the line. */
static bool is_silent_for_too_long(struct target *target, u64 silence)
{
    u64 now = monotonic_ns();

    if (now - target->last_listened > INATTENTION)
        target->listening_since = now;
    target->last_listened = now;
    return target->request.reset &&
           MIN(silence, now - target->listening_since) > target->request.reset_after;
}

/* One step of a wait before the run, when there is nothing to save yet. Look at `has_hung`. */
static struct connection_state attend(struct target *target)
{
    bool is_open = console_pump(&target->console);
    struct connection_state line = connection_state(target->console.connection);

    exit_if_stopped();
    if (!is_open)
        fail("%s closed before the job started; check that nobody else is using it", target->name);
    if (line.restarted)
        fail("the board at %s restarted before the job started; try again", target->name);
    target->has_hung |= line.answered && is_silent_for_too_long(target, line.silence);
    if (line.answered && line.silence > SILENCE_LIMIT && !target->request.reset)
        fail("the board at %s has stopped answering; look at its screen, and reset it",
             target->name);
    return line;
}

/* With `may_reset`, giving up sets `has_hung`. Firmware that prints is still booting. */
static void wait_for_answer(struct target *target, u64 limit, bool may_reset)
{
    u64 began = monotonic_ns(), last_byte_at = began, bytes_read = 0;
    struct connection_state line;
    bool hinted = false;

    while (!(line = attend(target)).answered) {
        u64 now = monotonic_ns(), waited = now - began;
        bool is_hopeless = waited > limit || (!line.heard && boot_log_has_halted(line.boot_log));

        if (line.bytes_read != bytes_read)
            last_byte_at = now;
        bytes_read = line.bytes_read;
        /* Until then, a command such as ssh may be asking the user something. */
        if (bytes_read || strncmp(target->request.name, "exec:", strlen("exec:")) != 0)
            progress_say("waiting for %s", target->name);
        if (may_reset && (is_hopeless || is_silent_for_too_long(target, now - last_byte_at))) {
            target->has_hung = true;
            return;
        }
        if (is_hopeless)
            fail("no board answers at %s: %s", target->name,
                 board_silence_hint(&target->console, &line));
        if (waited > HINT_AFTER && !hinted) {
            log_note("still waiting for %s: %s", target->name,
                     board_silence_hint(&target->console, &line));
            hinted = true;
        }
    }
    progress_clear();
    if (!line.takes_jobs)
        fail("the board at %s has a job baked in; get its trace with `baretrace pull`, or boot an "
             "image made with no program",
             target->name);
}

/* The console is opened anew, since it may go down with the board. */
static void reset_board(struct target *target)
{
    log_note("the board does not answer; resetting it");
    console_close(&target->console);
    reset_board_with(target->request.reset);
    target->console = console_open(&target->request);
    target->has_hung = target->told_of_silence = false;
    wait_for_answer(target, ANSWER_LIMIT, false);
}

/* The line is ours now, so whoever started that run has gone. */
static void stop_abandoned_run(struct target *target)
{
    PROGRESS_STEP("waiting for the board");
    struct connection *connection = target->console.connection;
    struct frame frame;

    if (target->has_hung || !connection_state(connection).busy)
        return;
    log_note("stopping an earlier job that is still running on the board");
    connection_send_message(connection, &control_layout,
                            &(struct control_message){CONTROL_STOP, SIGTERM});
    while (attend(target).busy && !target->has_hung)
        while (connection_receive(connection, &frame))
            continue;
}

/* Returns whether we have the symbols of the kernel that holds them. */
static bool learn_held_files(struct target *target)
{
    struct held_message held;
    struct frame frame;

    connection_send(target->console.connection, MSG_HELD_REQUEST, (struct bytes){0});
    for (; !target->has_hung; attend(target)) {
        while (connection_receive(target->console.connection, &frame)) {
            if (!message_decode(&held_layout, &frame, &held))
                continue;
            if (!held.hashes.size)
                return kernel_is_known(held.kernel_build_id);
            file_shrinker_note_held(&target->shrinker, held.hashes);
        }
    }
    return true;
}

static void learn_kernel(struct target *target)
{
    struct transfer_meter meter = {0};
    struct buffer pack = {0};
    struct frame frame;

    log_note("the board runs another build of baretrace; fetching its kernel's symbols");
    connection_send(target->console.connection, MSG_KERNEL_SYMBOLS_REQUEST, (struct bytes){0});
    while (pack.size <= MAX_KERNEL_PACK_SIZE && !target->has_hung) {
        if (!connection_receive(target->console.connection, &frame))
            board_show_transfer(&meter, "fetching", pack.size, attend(target).backlog);
        else if (frame.type == MSG_KERNEL_SYMBOLS && frame.payload.size)
            buffer_append(&pack, frame.payload.data, frame.payload.size);
        else if (frame.type == MSG_KERNEL_SYMBOLS)
            break;
    }
    progress_clear();
    if (!target->has_hung && !kernel_pack_keep(bytes_of_buffer(&pack)))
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
    for (u64 left = size; left && !target->has_hung; left = MIN(attend(target).unsent, size))
        board_show_transfer(&meter, "sending the job", size - left, left);
    progress_clear();
}

/* Without --reset this only says, since the line may come back. */
static bool watch_board(void *context)
{
    struct target *target = context;
    u64 silence = connection_state(target->console.connection).silence;

    if (target->request.reset) {
        target->has_hung = is_silent_for_too_long(target, silence);
        return !target->has_hung;
    }
    if (silence > SILENCE_LIMIT && !target->told_of_silence)
        log_note("the board has been silent for %s; Ctrl-C keeps the trace so far",
                 format_duration(SILENCE_LIMIT).text);
    target->told_of_silence = silence > SILENCE_LIMIT;
    return true;
}

static void close_console(void)
{
    if (board.console.connection)
        console_close(&board.console);
}

void target_open(const struct console_request *request)
{
    if (board.name)
        return;
    board = (struct target){
        .name = request->name, .request = *request, .console = console_open(request)};
    if (atexit(close_console))
        fail("cannot arrange to close %s", board.name);
    if (request->patience && !request->reset)
        wait_for_answer(&board, MAX(request->patience, HINT_AFTER), false);
    else
        wait_for_answer(&board, ANSWER_LIMIT, request->reset);
    stop_abandoned_run(&board);
    if (board.has_hung)
        reset_board(&board);
}

static void put_on_line(void *context, u8 type, struct bytes payload)
{
    struct target *target = context;
    struct input_message input;

    if (message_decode(&input_layout, &(struct frame){.type = type, .payload = payload}, &input))
        target->has_sent_input |= input.data.size != 0;
    connection_send(target->console.connection, type, payload);
}

/* Returns the sink for the rest of the run. */
static struct frame_sink hand_over(struct target *target, const struct job *job)
{
    size_t payload_size = connection_payload_size(target->console.connection);

    file_shrinker_free(&target->shrinker);
    target->shrinker = (struct file_shrinker){.line = {put_on_line, target, payload_size}};
    target->has_sent_input = false;

    struct frame_sink sink = file_shrinker_sink(&target->shrinker);

    if (!learn_held_files(target))
        learn_kernel(target);
    if (!target->has_hung)
        send_job(target, job, &sink);
    return sink;
}

/* A job that hangs the board twice leaves it so, for a look at its screen. */
static void recover(struct target *target, off_t input_offset, bool was_rerun)
{
    if (was_rerun) {
        log_note("the board has hung in this job again; keeping the trace so far");
        return;
    }
    reset_board(target);
    target->owes_rerun = !target->has_sent_input || isatty(STDIN_FILENO) ||
                         lseek(STDIN_FILENO, input_offset, SEEK_SET) >= 0;
    if (!target->owes_rerun)
        log_note("the job cannot run again, since it has read from the pipe on standard input; "
                 "redirect from a file instead");
}

int target_run(const struct session_plan *plan)
{
    off_t input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
    struct frame_sink sink = hand_over(&board, plan->job);
    bool is_rerun = board.is_rerun;

    board.owes_rerun = board.is_rerun = false;
    if (board.has_hung) {
        reset_board(&board);
        sink = hand_over(&board, plan->job);
    }
    if (board.has_hung)
        fail("the board at %s has stopped answering again; look at its screen", board.name);

    struct connection *connection = board.console.connection;
    enum session_end end =
        session_run(plan, &(struct session_link){connection, watch_board, &board, &sink});

    board_describe(plan->recording, board.name, &board.console);
    if (board.request.reset && !stop_signal() &&
        (end == SESSION_TIMED_OUT || (end == SESSION_MACHINE_LOST && board.has_hung)))
        recover(&board, input_offset, is_rerun);
    else if (end == SESSION_MACHINE_LOST && !board.has_hung)
        log_note(connection_state(connection).restarted
                     ? "the board restarted before the run ended"
                     : "the console closed before the run ended; `baretrace pull` gets the rest");
    return session_exit_status(plan, end);
}

bool target_begin_rerun(void)
{
    board.is_rerun = board.owes_rerun;
    board.owes_rerun = false;
    if (board.is_rerun)
        log_note("running the job once more");
    return board.is_rerun;
}
