/* A regular file's content in memory. Each function is false, with errno set, on an error. */
#pragma once

#include "lib/types.h"

/* A writable copy, which no later change to the file can reach: for files that are the user's. */
bool snapshot_descriptor(int descriptor, struct bytes *content);
bool snapshot_file(const char *path, struct bytes *content);

/* The file itself, read-only. If it is cut meanwhile, a read ends the command with a message. */
bool map_descriptor(int descriptor, struct bytes *content);
bool map_file(const char *path, struct bytes *content);

/* Releases either kind. The descriptor may be closed long before. */
void unmap_file(struct bytes content);

/* A file in memory, of `size` bytes that start with `content`. Fails with a message. */
int memory_file(const char *name, struct bytes content, u64 size);
