#include "host/link/session.h"

#include <errno.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "host/link/file_server.h"
#include "host/report/summary.h"
#include "host/util/clock.h"
#include "host/util/log.h"
#include "host/util/progress.h"
#include "host/util/quantity.h"
#include "host/util/signals.h"
#include "host/util/text.h"

#define TICK_NS           (100 * NS_PER_MS)
#define INPUT_PATIENCE_NS (5 * NS_PER_SECOND)
#define FRAMES_AT_ONCE    256

/*
 * A window cannot wake us, and one request is soon followed by another. So we sleep for a share of
 * the time since the last.
 */
#define SHORTEST_SLEEP_NS (15 * NS_PER_US)
#define SLEEP_SHARE       8
#define TIMER_SLACK_NS    NS_PER_US

/* The kernel keeps the job's timeout itself. These are for a kernel that does not. */
#define TIMEOUT_GRACE_NS (2 * NS_PER_SECOND)
#define SILENCE_LIMIT_NS (8 * NS_PER_SECOND)   /* once it has been asked to end */
#define BOOT_GRACE_NS    (20 * NS_PER_SECOND)  /* added to the timeout until it first speaks */
#define BOOT_LIMIT_NS    (300 * NS_PER_SECOND) /* the same with no timeout */

struct session {
    const struct session_plan *plan;
    const struct session_link *link;
    struct trace *trace;
    struct frame_sink sink;
    struct file_server files;
    u64 input_wanted;
    bool input_runs_ahead, warned_of_input;
    bool told_output_closed[STDERR_FILENO + 1];
    bool passed_on_stop, asked_to_time_out;

    /* By monotonic_ns(). */
    u64 began, run_began, last_tick;
    u64 last_sign_of_life, last_served;
};

static void put_on_connection(void *connection, u8 type, struct bytes payload)
{
    connection_send(connection, type, payload);
}

struct frame_sink sink_into_connection(struct connection *connection)
{
    return (struct frame_sink){put_on_connection, connection, connection_payload_size(connection)};
}

static void send_control(struct session *session, enum control_action action, u64 value)
{
    sink_message(&session->sink, &control_layout, &(struct control_message){action, value});
}

static void report_closed_output(struct session *session)
{
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        if (session->told_output_closed[descriptor] ||
            !recording_streams(session->plan->recording)->is_closed[descriptor])
            continue;
        send_control(session, CONTROL_CLOSE_OUTPUT, (u64)descriptor);
        session->told_output_closed[descriptor] = true;
    }
}

static void note_start_of_run(struct session *session)
{
    u64 timeout = session->plan->job->settings.timeout;

    session->run_began = monotonic_ns();
    file_server_set_memory(&session->files, session->trace->run.memory_size);
    if (timeout)
        recording_streams(session->plan->recording)->deadline = session->run_began + timeout;
}

/* Not from a terminal, whose next line may be the shell's, nor ahead of Ctrl-C on a slow line. */
static void want_input(struct session *session, const struct input_request_message *request)
{
    if (session->plan->job->settings.deterministic && isatty(STDIN_FILENO)) {
        log_warning("typing would not repeat, so with --deterministic the program's input is "
                    "empty; redirect it from a file");
        sink_message(&session->sink, &input_layout, &(struct input_message){0});
        return;
    }
    session->input_runs_ahead =
        request->ahead && !isatty(STDIN_FILENO) && session->sink.payload_size == FRAME_MAX_PAYLOAD;
    session->input_wanted =
        MAX(request->size, 1) + (session->input_runs_ahead ? request->ahead : 0);
}

static void take_frame(struct session *session, const struct frame *frame)
{
    const struct session_plan *plan = session->plan;
    struct file_request_message file_request;
    struct file_data_message code;
    struct input_request_message input_request;

    recording_take(plan->recording, frame);
    if (!session->run_began && session->trace->has_run)
        note_start_of_run(session);
    if (frame->type == MSG_OUTPUT)
        report_closed_output(session);
    else if (message_decode(&file_request_layout, frame, &file_request))
        file_server_begin(&session->files, &file_request);
    else if (!session->trace->has_exit && message_decode(&file_data_layout, frame, &code))
        file_server_take(&session->files, code.data);
    else if (message_decode(&input_request_layout, frame, &input_request))
        want_input(session, &input_request);
    if (plan->on_frame)
        plan->on_frame(plan->context, frame);
}

static bool has_ended(const struct session *session)
{
    return session->trace->has_end || session->trace->has_panic;
}

/* Takes only so many, since signals and requests must get their turn. False if none came. */
static bool take_frames(struct session *session)
{
    struct frame frame;
    unsigned count = 0;

    for (; count < FRAMES_AT_ONCE && !has_ended(session) &&
           connection_receive(session->link->connection, &frame);
         count++)
        take_frame(session, &frame);
    if (count) {
        recording_flush(session->plan->recording);
        session->last_sign_of_life = monotonic_ns();
    }
    return count;
}

/* A stdin that cannot be read is at its end. */
static void send_input(struct session *session)
{
    u8 data[FRAME_MAX_PAYLOAD - MESSAGE_HEADROOM];
    ssize_t size = read(STDIN_FILENO, data, MIN(session->input_wanted, sizeof(data)));

    if (size < 0 && (errno == EINTR || errno == EAGAIN))
        return;
    session->input_wanted =
        size > 0 && session->input_runs_ahead ? session->input_wanted - (u64)size : 0;
    sink_message(&session->sink, &input_layout,
                 &(struct input_message){{data, (size_t)MAX(size, 0)}, session->input_wanted != 0});
    session->last_served = monotonic_ns();
}

/* Returns whether anything was queued. */
static bool serve_files(struct session *session)
{
    bool served = false;

    while (connection_has_room(session->link->connection) && file_server_step(&session->files))
        served = true;
    if (served)
        session->last_sign_of_life = session->last_served = monotonic_ns();
    return served;
}

static void wait_for_work(struct session *session, bool is_busy)
{
    struct pollfd entries[CONNECTION_POLL_COUNT + 1];
    struct pollfd *input = &entries[CONNECTION_POLL_COUNT];
    struct connection *connection = session->link->connection;
    u64 limit = MIN((u64)connection_prepare_poll(connection, entries), SIGNAL_CHECK_MS) * NS_PER_MS;
    bool takes_input = session->input_wanted && connection_has_room(connection);

    *input = (struct pollfd){.fd = takes_input ? STDIN_FILENO : -1, .events = POLLIN};
    if (entries[0].fd < 0)
        limit = MIN(limit,
                    MAX((monotonic_ns() - session->last_served) / SLEEP_SHARE, SHORTEST_SLEEP_NS));

    struct timespec sleep = {.tv_nsec = is_busy ? 0 : (long)limit};
    if (ppoll(entries, ARRAY_SIZE(entries), &sleep, NULL) > 0 && input->revents)
        send_input(session);
}

static void show_progress(const struct session *session, u64 now)
{
    struct recording *recording = session->plan->recording;
    u64 backlog = connection_state(session->link->connection).backlog;

    progress_pause(session->input_wanted && isatty(STDIN_FILENO));
    if (!session->run_began)
        progress_say("starting the machine");
    else if (session->trace->has_exit || session->passed_on_stop)
        progress_say("finishing, %s to go", format_size(backlog).text);
    else
        progress_say("running for %.1f s, %s of trace; Ctrl-C stops",
                     (double)(now - session->run_began) / NS_PER_SECOND,
                     format_size(recording_size(recording)).text);
}

/* Such a job stands still for a mere poll() of a pipe, which may never end. */
static void warn_if_input_stalls(struct session *session, u64 now)
{
    if (!session->plan->job->settings.deterministic || !session->input_wanted ||
        session->warned_of_input ||
        now - MAX(session->last_served, session->run_began) < INPUT_PATIENCE_NS)
        return;
    session->warned_of_input = true;
    log_warning("with --deterministic the whole job waits for standard input; if it needs none, "
                "add < /dev/null");
}

static void tick(struct session *session, u64 now)
{
    if (now - session->last_tick < TICK_NS)
        return;
    session->last_tick = now;
    warn_if_input_stalls(session, now);
    if (session->plan->on_tick)
        session->plan->on_tick(session->plan->context);
    else
        show_progress(session, now);
}

static void pass_on_requests(struct session *session, u64 now)
{
    u64 timeout = session->plan->job->settings.timeout;

    if (take_stack_dump_signal())
        send_control(session, CONTROL_STACK_DUMP, 0);
    if (stop_signal() && !session->passed_on_stop) {
        send_control(session, CONTROL_STOP, (u64)stop_signal());
        session->passed_on_stop = true;
        session->last_sign_of_life = now;
    }
    if (timeout && !session->asked_to_time_out && now - session->run_began > timeout &&
        now - session->run_began - timeout > TIMEOUT_GRACE_NS) {
        send_control(session, CONTROL_TIME_OUT, 0);
        session->asked_to_time_out = true;
        session->last_sign_of_life = now;
    }
}

u64 session_start_limit(const struct job_message *settings)
{
    return settings->timeout ? MIN(settings->timeout, BOOT_LIMIT_NS) + BOOT_GRACE_NS
                             : BOOT_LIMIT_NS;
}

static bool gives_up_on_boot(const struct session *session, u64 now, enum session_end *end)
{
    u64 timeout = session->plan->job->settings.timeout;
    struct connection_state line = connection_state(session->link->connection);
    u64 waited = line.heard ? MIN(line.silence, now - session->began) : now - session->began;

    if (stop_signal()) {
        log_note("stopped before the program started");
        *end = SESSION_STOPPED;
        return true;
    }
    if (waited < session_start_limit(&session->plan->job->settings))
        return false;
    log_note("the machine has not started the program after %s", format_duration(waited).text);
    *end = timeout ? SESSION_TIMED_OUT : SESSION_MACHINE_LOST;
    return true;
}

static bool gives_up_on_run(const struct session *session, u64 now, enum session_end *end)
{
    bool is_silent = now - session->last_sign_of_life > SILENCE_LIMIT_NS;

    if (!stop_is_urgent() &&
        !(is_silent && (session->passed_on_stop || session->asked_to_time_out)))
        return false;
    if (is_silent)
        log_note("the machine does not answer; keeping the trace so far");
    *end = session->passed_on_stop ? SESSION_STOPPED : SESSION_TIMED_OUT;
    return true;
}

static enum session_end take_last_frames(struct session *session)
{
    do
        connection_pump(session->link->connection);
    while (take_frames(session));
    return has_ended(session) ? SESSION_ENDED : SESSION_MACHINE_LOST;
}

static enum session_end converse(struct session *session)
{
    const struct session_link *link = session->link;
    enum session_end end = SESSION_ENDED;

    while (!has_ended(session)) {
        bool is_there = !link->watch || link->watch(link->context);

        if (!connection_pump(link->connection) || !is_there ||
            connection_state(link->connection).restarted)
            return take_last_frames(session);
        bool is_busy = take_frames(session);
        u64 now = monotonic_ns();

        is_busy |= serve_files(session);
        if (session->run_began)
            pass_on_requests(session, now);
        if (!has_ended(session) && (session->run_began ? gives_up_on_run : gives_up_on_boot)(
                                       session, monotonic_ns(), &end))
            break;
        tick(session, now);
        wait_for_work(session, is_busy);
    }
    return end;
}

static void record_packed_files(const struct session_plan *plan)
{
    for (size_t i = 0; i < plan->job->files.count; i++) {
        const struct packed_file *file = &plan->job->files.items[i];
        struct served_message message = {SERVED_PACKED, file->size, bytes_of_text(file->path)};

        if (file->with_content)
            recording_annotate(plan->recording, &served_layout, &message);
    }
}

/* We have checked the script, so a kernel that fails on it and names no process cannot know #!. */
static void explain_refused_script(const struct session *session)
{
    const struct trace *trace = session->trace;

    if (session->plan->job->is_script && trace->has_exit && trace->exit.cause == CAUSE_CANNOT_RUN &&
        !trace->frames_of_type[MSG_PROCESS])
        log_note("the board's image is too old to run a script; flash a new image, made with "
                 "`baretrace image`");
}

enum session_end session_run(const struct session_plan *plan, const struct session_link *link)
{
    struct session session = {
        .plan = plan,
        .link = link,
        .trace = recording_trace(plan->recording),
        .sink = link->sink ? *link->sink : sink_into_connection(link->connection),
        .began = monotonic_ns(),
    };

    file_server_open(&session.files, plan->job, &session.sink, plan->recording);
    prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
    if (plan->job->write_back)
        recording_write_back(plan->recording, plan->job->write_back);
    record_packed_files(plan);
    recording_flush(plan->recording);
    tick(&session, session.began);
    enum session_end end = converse(&session);

    file_server_close(&session.files);
    progress_clear();
    progress_pause(false);
    explain_refused_script(&session);
    return end;
}

int session_exit_status(const struct session_plan *plan, enum session_end end)
{
    switch (end) {
    case SESSION_ENDED:
        return exit_status_of_trace(recording_trace(plan->recording));
    case SESSION_STOPPED:
        return EXIT_SIGNAL_BASE + stop_signal();
    case SESSION_TIMED_OUT:
        return EXIT_TIMED_OUT;
    default:
        return EXIT_FAILED;
    }
}
