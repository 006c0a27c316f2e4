#include "host/util/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define LINE_LIMIT    8192
#define PREFIX        "baretrace: "
#define ERASE_TO_END  "\033[K"
#define ERASE_BELOW   "\033[J"
#define CURSOR_UP     "\033[%dA"
#define DEFAULT_WIDTH 80

static bool progress_is_shown;
static int lines_above_cursor;

void log_erase_progress(void)
{
    if (lines_above_cursor)
        fprintf(stderr, "\r" CURSOR_UP ERASE_BELOW, lines_above_cursor);
    else if (progress_is_shown)
        fputs("\r" ERASE_TO_END, stderr);
    progress_is_shown = false;
    lines_above_cursor = 0;
}

/* Writes over the old lines, since erasing them first would flicker. */
void log_progress_lines(const char *text)
{
    if (lines_above_cursor)
        fprintf(stderr, CURSOR_UP, lines_above_cursor);
    lines_above_cursor = 0;
    for (const char *end; (end = strchr(text, '\n')); text = end + 1, lines_above_cursor++)
        fprintf(stderr, "\r%.*s" ERASE_TO_END "\n", (int)(end - text), text);
    fputs(ERASE_BELOW, stderr);
}

void log_progress(const char *format, ...)
{
    char line[LINE_LIMIT];
    struct winsize window;
    va_list values;

    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window))
        return;
    va_start(values, format);
    vsnprintf(line, sizeof(line), format, values);
    va_end(values);
    /* A line that wrapped could not be erased. */
    int width = (window.ws_col ? window.ws_col : DEFAULT_WIDTH) - (int)sizeof(PREFIX);

    fprintf(stderr, "\r" PREFIX "%.*s" ERASE_TO_END, MAX(width, 0), line);
    progress_is_shown = true;
}

PRINTF_LIKE(2, 0) static void log_line(const char *label, const char *format, va_list values)
{
    char line[LINE_LIMIT];

    vsnprintf(line, sizeof(line), format, values);
    /* Paths and names come from programs and boards: they must not steer the terminal. */
    for (char *c = line; *c; c++) {
        if ((u8)*c < ' ' || *c == '\x7f')
            *c = '?';
    }
    log_erase_progress();
    fprintf(stderr, PREFIX "%s%s\n", label, line);
}

void log_note(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    log_line("", format, values);
    va_end(values);
}

void log_warning(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    log_line("warning: ", format, values);
    va_end(values);
}

void fail(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    log_line("", format, values);
    va_end(values);
    exit(EXIT_FAILED);
}

void fail_with(enum exit_status status, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    log_line("", format, values);
    va_end(values);
    exit((int)status);
}
