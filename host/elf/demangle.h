/* C++ and Rust names, without parameters, as perf prints them. */
#pragma once

#include <stdbool.h>

bool is_mangled(const char *name);

/* NULL if the name is not mangled; else the caller frees it. A suffix such as "@plt" is kept. */
char *demangle(const char *name);

/* A C++ name with its parameters, as c++filt gives them. NULL for any other. */
char *demangle_with_parameters(const char *name);
