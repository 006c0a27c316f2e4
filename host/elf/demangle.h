/* C++ and Rust names, without parameters, as perf prints them. */
#pragma once

/* NULL if the name is not mangled; else the caller frees it. A suffix such as "@plt" is kept. */
char *demangle(const char *name);
