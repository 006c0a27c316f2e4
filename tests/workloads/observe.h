/* For programs whose output is compared with their output on Linux. */
#pragma once

#include <errno.h>
#include <stdio.h>
#include <string.h>

static inline long observe(const char *what, long result)
{
    printf("%s = %ld%s%s\n", what, result, result == -1 ? " " : "",
           result == -1 ? strerror(errno) : "");
    return result;
}

/* Prints an expression and its value, with the error if that is -1. */
#define SHOW(expression) observe(#expression, (long)(expression))
