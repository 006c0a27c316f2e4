/* Regular files and directories, once open. */
#pragma once

#include "core/linux/fs/file.h"

extern const struct file_ops regular_file_ops, directory_ops;

/* As read(), from any content. */
s64 regular_read(const struct content *content, u64 buffer, size_t size, u64 *position);
/* Sets a regular file's size; fetches it first if some of it stays. */
s64 regular_resize(struct node *node, u64 size);
