/* A small printf: %s, %.*s, %c, %d, %u and %x, with a width, the flags 0 and -, and l or z. */
#pragma once

#include <stdarg.h>

#include "lib/types.h"

/* Cuts what does not fit and always terminates. Returns the length written. `size` is not 0. */
PRINTF_LIKE(3, 4) size_t format_text(char *out, size_t size, const char *format, ...);
PRINTF_LIKE(3, 0) size_t format_list(char *out, size_t size, const char *format, va_list values);
