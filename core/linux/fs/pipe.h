/* Pipes, and the socket pairs that are two of them back to back. */
#pragma once

#include "core/linux/fs/file.h"

#define PIPE_CAPACITY (64 * KIB)

struct pipe_manner {
    bool never_wait, no_signal;
};

/* Stores two descriptors at `to`. The `type` is S_IFIFO or S_IFSOCK. */
s64 pipe_open_pair(u32 type, u32 flags, u64 to);

bool pipe_is_end(const struct file *file);

/* As read() and write(). The caller holds the file. */
s64 pipe_read(struct file *file, u64 buffer, size_t size, struct pipe_manner manner);
s64 pipe_write(struct file *file, u64 buffer, size_t size, struct pipe_manner manner);

void pipe_shut(struct file *file, bool reading, bool writing);
