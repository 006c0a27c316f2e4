#include "host/util/progress.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "host/util/clock.h"
#include "host/util/output.h"
#include "host/util/text.h"

#define QUIET_NS      (700 * NS_PER_MS)
#define REDRAW_NS     (100 * NS_PER_MS)
#define MOST_STEPS    8
#define TEXT_SIZE     200
#define DEFAULT_WIDTH 80
#define PREFIX        "baretrace: "
#define ERASE_TO_END  "\033[K"
#define ERASE_BELOW   "\033[J"
#define CURSOR_UP     "\033[%dA"

struct step {
    char name[TEXT_SIZE], state[TEXT_SIZE];
    u64 changed_at;
};

static bool is_enabled;
static _Thread_local bool has_steps; /* only the main thread's nest, and only it is waited for */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* over all that follows */

static struct step steps[MOST_STEPS]; /* the first has no name, and stands for none */
static size_t depth;

static bool has_painter, is_paused, line_is_open;
static u64 last_output;
static bool line_is_shown;
static int lines_above_cursor;

static void erase(void)
{
    if (lines_above_cursor)
        dprintf(STDERR_FILENO, "\r" CURSOR_UP ERASE_BELOW, lines_above_cursor);
    else if (line_is_shown)
        dprintf(STDERR_FILENO, "\r" ERASE_TO_END);
    line_is_shown = false;
    lines_above_cursor = 0;
}

static struct step *current(void)
{
    return &steps[MIN(depth, MOST_STEPS - 1)];
}

static bool has_news(void)
{
    return depth > 1 || *current()->name || *current()->state;
}

static bool terminal_is_free(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);

    return !is_paused && !line_is_open && (foreground <= 0 || foreground == getpgrp());
}

/* As ssh does, in a console's command. */
static bool somebody_reads_password(void)
{
    struct termios modes;

    return !tcgetattr(STDERR_FILENO, &modes) && !(modes.c_lflag & ECHO);
}

static void append(struct buffer *line, const char *gap, const char *text)
{
    if (line->size && *text)
        buffer_append(line, gap, strlen(gap));
    buffer_append(line, text, strlen(text));
}

/* The seconds show that a step with nothing new to say is still alive. */
static char *line_at(u64 now)
{
    u64 seconds = (now - current()->changed_at) / NS_PER_SECOND;
    char age[sizeof("18446744073709551615 s")];
    struct buffer line = {0};

    for (const struct step *step = steps; step <= current(); step++)
        append(&line, ": ", step->name);
    append(&line, ": ", current()->state);
    snprintf(age, sizeof(age), "%" PRIu64 " s", seconds);
    append(&line, ", ", seconds ? age : "");

    char *text = text_made_safe(bytes_of_buffer(&line));

    free(line.data);
    return text;
}

static void draw(void)
{
    u64 now = monotonic_ns();
    struct winsize window;

    if (!has_news() || now - last_output < QUIET_NS || lines_above_cursor || !terminal_is_free() ||
        somebody_reads_password() || ioctl(STDERR_FILENO, TIOCGWINSZ, &window))
        return;

    /* A line that wrapped could not be erased. */
    size_t width = window.ws_col ?: DEFAULT_WIDTH;
    char *text = line_at(now), *line = xprintf(PREFIX "%s", text);
    char *fitted = text_cut(line, MAX(width, sizeof("..x")) - 1);

    dprintf(STDERR_FILENO, "\r%s" ERASE_TO_END, fitted);
    line_is_shown = true;
    free(fitted);
    free(line);
    free(text);
}

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static _Noreturn void *paint(void *unused)
{
    (void)unused;
    for (;;) {
        nanosleep(&(struct timespec){.tv_nsec = REDRAW_NS}, NULL);
        take_lock();
        draw();
        release_lock();
    }
}

/* Signals must go on interrupting the main thread's waits, so the painter takes none. */
static void start_painter(void)
{
    sigset_t all, before;
    pthread_t painter;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    has_painter = !pthread_create(&painter, NULL, paint, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

PRINTF_LIKE(2, 0) static void set_text(char text[TEXT_SIZE], const char *format, va_list values)
{
    char fresh[TEXT_SIZE];

    vsnprintf(fresh, sizeof(fresh), format, values);
    if (strcmp(text, fresh) != 0)
        current()->changed_at = monotonic_ns();
    memcpy(text, fresh, TEXT_SIZE);
    if (!has_painter)
        start_painter();
}

size_t progress_begin(const char *format, ...)
{
    va_list values;

    if (!has_steps)
        return 0;
    take_lock();
    size_t outer = depth++;

    *current() = (struct step){0};
    va_start(values, format);
    set_text(current()->name, format, values);
    va_end(values);
    release_lock();
    return outer;
}

void progress_end(const size_t *outer)
{
    if (!has_steps)
        return;
    take_lock();
    depth = *outer;
    if (!has_news() && line_is_shown)
        erase();
    release_lock();
}

void progress_say(const char *format, ...)
{
    va_list values;

    if (!has_steps)
        return;
    take_lock();
    va_start(values, format);
    set_text(current()->state, format, values);
    va_end(values);
    release_lock();
}

void progress_clear(void)
{
    take_lock();
    *current()->state = '\0';
    erase();
    release_lock();
}

void progress_pause(bool pauses)
{
    take_lock();
    is_paused = pauses;
    if (pauses)
        erase();
    release_lock();
}

static bool is_pipe(int descriptor)
{
    struct stat status;

    return !fstat(descriptor, &status) && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

/* In a job of this terminal, so may text in a pipe, as through `tee`. Nobody shows binary data. */
static bool may_reach_terminal(int descriptor, struct bytes bytes)
{
    static bool pipe_is_binary;

    if (!is_pipe(descriptor))
        return isatty(descriptor);
    pipe_is_binary = pipe_is_binary || memchr(bytes.data, 0, bytes.size);
    return !pipe_is_binary && tcgetpgrp(STDERR_FILENO) > 0;
}

void progress_make_way(int descriptor, struct bytes bytes)
{
    if (!is_enabled || !bytes.size || !may_reach_terminal(descriptor, bytes))
        return;
    take_lock();
    erase();
    line_is_open = bytes.data[bytes.size - 1] != '\n';
    last_output = monotonic_ns();
    release_lock();
}

/* Writes over the old lines, since erasing them first would flicker. */
static void draw_lines(const char *text)
{
    if (lines_above_cursor)
        dprintf(STDERR_FILENO, CURSOR_UP, lines_above_cursor);
    lines_above_cursor = 0;
    for (const char *end; (end = strchr(text, '\n')); text = end + 1, lines_above_cursor++)
        dprintf(STDERR_FILENO, "\r%.*s" ERASE_TO_END "\n", (int)(end - text), text);
    dprintf(STDERR_FILENO, ERASE_BELOW);
    line_is_shown = false;
}

void progress_show_lines(const char *text)
{
    take_lock();
    if (terminal_is_free())
        draw_lines(text);
    release_lock();
}

static ssize_t write_stream(void *cookie, const char *data, size_t size)
{
    const struct bytes bytes = {(const u8 *)data, size};
    int descriptor = *(const int *)cookie;

    progress_make_way(descriptor, bytes);
    /* A report of ours in a pipe is most likely a pager's, which now has the terminal. */
    if (is_pipe(descriptor) && !memchr(data, 0, size))
        progress_pause(true);
    return write_all(descriptor, bytes) ? (ssize_t)size : 0;
}

/* In this way nothing that prints has to know of the line. */
static void watch_stream(FILE **stream, const int *descriptor, int buffering)
{
    FILE *watched =
        fopencookie((void *)descriptor, "w", (cookie_io_functions_t){.write = write_stream});

    if (watched && !setvbuf(watched, NULL, buffering, 0))
        *stream = watched;
}

static void forget_parents_painter(void)
{
    has_painter = line_is_shown = false;
    release_lock();
}

static void stop_for_good(void)
{
    progress_pause(true);
}

void progress_init(void)
{
    static const int out = STDOUT_FILENO, error = STDERR_FILENO;

    is_enabled = has_steps = isatty(error);
    if (!is_enabled)
        return;
    last_output = monotonic_ns();
    watch_stream(&stderr, &error, _IONBF);
    if (isatty(out) || is_pipe(out))
        watch_stream(&stdout, &out, isatty(out) ? _IOLBF : _IOFBF);
    pthread_atfork(take_lock, release_lock, forget_parents_painter);
    atexit(stop_for_good);
}
