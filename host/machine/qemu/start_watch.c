#include "host/machine/qemu/start_watch.h"

#include <stdlib.h>

#include "host/link/boot_log.h"
#include "host/util/clock.h"
#include "host/util/log.h"
#include "host/util/progress.h"
#include "host/util/quantity.h"
#include "host/util/signals.h"
#include "lib/boot_log.h"

#define HINT_AFTER_NS (15 * NS_PER_SECOND)
#define LINE_COUNT    2

/* OVMF turns to its boot options only once the image has failed. */
#define FIRMWARE_MOVED_ON "BdsDxe: "
#define FIRMWARE_CRASHED  "X64 Exception Type"

struct watch {
    struct qemu_process *process;
    struct connection *lines[LINE_COUNT]; /* by enum link_transport; the window may be NULL */
    u64 began;
    bool has_hinted;
};

static struct bytes log_of(const struct watch *watch)
{
    return connection_state(watch->lines[TRANSPORT_SERIAL]).boot_log;
}

/* False if no line has a frame. */
static bool read_lines(struct watch *watch, enum link_transport *used)
{
    for (unsigned line = 0; line < LINE_COUNT && watch->lines[line]; line++) {
        connection_pump(watch->lines[line]);
        *used = line;
        if (connection_state(watch->lines[line]).has_frames)
            return true;
    }
    return false;
}

static void wait_for_lines(struct watch *watch)
{
    struct pollfd entries[LINE_COUNT * CONNECTION_POLL_COUNT];
    int limit = SIGNAL_CHECK_MS;
    size_t line = 0;

    for (; line < LINE_COUNT && watch->lines[line]; line++) {
        int own =
            connection_prepare_poll(watch->lines[line], &entries[line * CONNECTION_POLL_COUNT]);

        limit = MIN(limit, own);
    }
    poll(entries, line * CONNECTION_POLL_COUNT, limit);
}

static void show_progress(struct watch *watch, u64 waited)
{
    char *complaints =
        waited > HINT_AFTER_NS && !watch->has_hinted ? boot_log_complaints(log_of(watch)) : NULL;

    if (complaints) {
        log_note("still waiting for the machine, which has said: %s", complaints);
        watch->has_hinted = true;
    }
    free(complaints);
    progress_say("starting the machine");
}

static bool has_given_up(struct bytes log)
{
    return boot_log_has_halted(log) || boot_log_contains(log, FIRMWARE_MOVED_ON) ||
           boot_log_contains(log, FIRMWARE_CRASHED);
}

static enum start_end wait_for_frame(struct watch *watch, enum link_transport *used)
{
    for (;; wait_for_lines(watch)) {
        /* First, so that the lines are read once more after its end. */
        bool is_alive = qemu_is_alive(watch->process);

        if (read_lines(watch, used))
            return START_SUCCEEDED;
        if (stop_signal())
            return START_STOPPED;
        if (has_given_up(log_of(watch)))
            return START_GAVE_UP;
        if (!is_alive)
            return START_QEMU_FAILED;
        if (qemu_is_overdue(watch->process))
            return START_HUNG;
        show_progress(watch, monotonic_ns() - watch->began);
    }
}

static char *why_it_gave_up(struct bytes log)
{
    if (boot_log_has_halted(log))
        return xstrdup("it halted");
    return xstrdup(boot_log_contains(log, FIRMWARE_CRASHED)
                       ? "the firmware took an exception"
                       : "the firmware did not run the image; raise --memory");
}

static const char *stage_reached(const struct watch *watch)
{
    for (unsigned line = 0; line < LINE_COUNT && watch->lines[line]; line++) {
        if (connection_state(watch->lines[line]).heard)
            return "as the kernel read the job";
    }
    return boot_log_contains(log_of(watch), BOOT_LOG_LOADED) ? "in the kernel's start-up"
                                                             : "in the firmware";
}

static char *end_and_explain(struct watch *watch, enum start_end end)
{
    char *fate = qemu_kill(watch->process), *complaints = boot_log_complaints(log_of(watch));
    char *what;

    if (end == START_GAVE_UP)
        what = why_it_gave_up(log_of(watch));
    else if (end == START_HUNG)
        what = xprintf("it hung for %s %s", format_duration(monotonic_ns() - watch->began).text,
                       stage_reached(watch));
    else
        what = xprintf("%s, %s", fate, stage_reached(watch));

    char *cause = complaints ? xprintf("%s, having said: %s", what, complaints) : xstrdup(what);

    free(what);
    free(complaints);
    free(fate);
    return cause;
}

struct start start_watch(struct qemu *qemu, enum link_transport transport)
{
    const struct connection_options options = {.encoding = ENCODING_BINARY};
    const struct qemu_ports *ports = &qemu->ports;
    struct watch watch = {.process = &qemu->process, .began = monotonic_ns()};
    struct start start = {0};

    watch.lines[TRANSPORT_SERIAL] =
        connection_over_descriptors(ports->serial, ports->serial, &options);
    if (transport == TRANSPORT_WINDOW)
        watch.lines[TRANSPORT_WINDOW] = connection_over_window(ports->window, &options);

    start.end = wait_for_frame(&watch, &start.transport);
    progress_clear();
    if (start.end == START_SUCCEEDED)
        start.connection = watch.lines[start.transport];
    else
        start.cause = end_and_explain(&watch, start.end);
    for (unsigned line = 0; line < LINE_COUNT && watch.lines[line]; line++) {
        if (watch.lines[line] != start.connection)
            connection_close(watch.lines[line]);
    }
    return start;
}
