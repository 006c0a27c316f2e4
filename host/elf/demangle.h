/* C++ and Rust names, without parameters, as perf prints them. */
#pragma once

#include <stdbool.h>

bool is_mangled(const char *name);

/* NULL if the name is not mangled; else the caller frees it. A suffix such as "@plt" is kept. */
char *demangle(const char *name);
