/* Regular files and directories, once open. */
#pragma once

#include "core/linux/fs/file.h"

#define WRITE_SEALS (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)

extern const struct file_ops regular_file_ops, directory_ops;

/* As read(), from any content. */
s64 regular_read(const struct content *content, u64 buffer, size_t size, u64 *position);
/* How much of `size` bytes the caller's limit and the file's seals let it write there; or an error.
 */
s64 regular_room(const struct node *node, u64 offset, u64 size);
/* F_GET_SEALS and F_ADD_SEALS. */
s64 regular_seals(const struct file *file);
s64 regular_add_seals(const struct file *file, u32 seals);
/* Sets a regular file's size; fetches it first if some of it stays. */
s64 regular_resize(struct node *node, u64 size);
