/* A regular file's content, mapped read-only. */
#pragma once

#include "lib/types.h"

/* False, with errno set, on an error. The descriptor may be closed afterwards. */
bool map_descriptor(int descriptor, struct bytes *content);
bool map_file(const char *path, struct bytes *content);

void unmap_file(struct bytes content);

/* A file in memory, of `size` bytes that start with `content`. Fails with a message. */
int memory_file(const char *name, struct bytes content, u64 size);
