#include "host/vpmu/report.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int violation_file = STDERR_FILENO;
static int log_file = -1;

static int open_to_append(const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);

    if (file < 0)
        give_up("cannot write %s: %s", path, strerror(errno));
    return file;
}

void report_violations_to(const char *path)
{
    violation_file = open_to_append(path);
}

void log_registers_to(const char *path)
{
    log_file = open_to_append(path);
}

/* One write a line, so that the lines of different CPUs do not mix. */
__attribute__((format(printf, 3, 0))) static void write_line(int file, const char *prefix,
                                                             const char *format, va_list values)
{
    char text[400];

    vsnprintf(text, sizeof(text), format, values);
    dprintf(file, "%s: %s\n", prefix, text);
}

void violation(unsigned cpu_index, const char *format, ...)
{
    char prefix[32];
    va_list values;

    snprintf(prefix, sizeof(prefix), "violation cpu=%u", cpu_index);
    va_start(values, format);
    write_line(violation_file, prefix, format, values);
    va_end(values);
}

void log_register(unsigned cpu_index, const char *instruction, u32 number, u64 value)
{
    if (log_file >= 0)
        dprintf(log_file, "cpu=%u %s %#x %#" PRIx64 "\n", cpu_index, instruction, number, value);
}

void notice(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    write_line(STDERR_FILENO, "vpmu", format, values);
    va_end(values);
}

void give_up(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    write_line(STDERR_FILENO, "vpmu", format, values);
    va_end(values);
    _exit(EXIT_FAILURE);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);

    if (!memory)
        give_up("out of memory");
    return memory;
}
