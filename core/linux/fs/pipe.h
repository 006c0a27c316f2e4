/* Pipes, with a name or without. A pipe lasts while its node has an open file. */
#pragma once

#include "core/linux/fs/file.h"

extern const struct file_ops pipe_ops;

/* F_GETPIPE_SZ and F_SETPIPE_SZ, on any file. */
s64 pipe_capacity(const struct file *file);
s64 pipe_set_capacity(struct file *file, u32 size);
