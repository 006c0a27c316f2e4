/* A perf map: lines of START SIZE NAME, with the numbers in hexadecimal. */
#pragma once

#include "host/trace/jit/files.h"

/* Adds the code of each finished line in `file->unread`. Returns how many bytes those were. */
size_t perf_map_read(struct jit_file *file, bool is_last);

/* What is unread is dropped, and the next write is at `offset`. */
void perf_map_jump(struct jit_file *file, u64 offset);
