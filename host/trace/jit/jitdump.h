/* A jitdump, as Linux's tools/perf/Documentation/jitdump-specification.txt has it. */
#pragma once

#include "host/trace/jit/files.h"
#include "host/util/pool.h"

/* Adds the code of each finished record in `file->unread`. Returns how many bytes those were. */
size_t jitdump_read(struct jit_file *file, bool is_last);

/* What is unread is dropped, and the next write is at `offset`. */
void jitdump_jump(struct jit_file *file, u64 offset);

/* The table's file names point into the code's `lines`. */
void jitdump_read_lines(struct pool *pool, const struct jit_code *code, struct source_table *table);
