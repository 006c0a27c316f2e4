#include "host/util/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define LINE_LIMIT 8192
#define PREFIX     "baretrace: "

PRINTF_LIKE(2, 0) static void log_line(const char *label, const char *format, va_list values)
{
    char line[LINE_LIMIT];

    vsnprintf(line, sizeof(line), format, values);
    /* Paths and names come from programs and boards: they must not steer the terminal. */
    for (char *c = line; *c; c++) {
        if ((u8)*c < ' ' || *c == '\x7f')
            *c = '?';
    }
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
