/* What the plugin tells the outside: violations, the register log and its own failures. */
#pragma once

#include "host/vpmu/base.h"

#define FORMAT(position) __attribute__((format(printf, position, (position) + 1)))

void report_violations_to(const char *path);
void log_registers_to(const char *path);

/* The guest did something that silicon would fault on or ignore. */
FORMAT(2) void violation(unsigned cpu_index, const char *format, ...);

void log_register(unsigned cpu_index, const char *instruction, u32 number, u64 value);

/* One line on stderr. */
FORMAT(1) void notice(const char *format, ...);
FORMAT(1) _Noreturn void give_up(const char *format, ...);

/* Zeroed memory, or the end of the process. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);
