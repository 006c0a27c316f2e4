/* glibc's index of installed libraries. */
#pragma once

#include "lib/types.h"

#define LOADER_CACHE_PATH "/etc/ld.so.cache"

/*
 * The path of the x86-64 build of a library that suits every processor, or NULL. It points into
 * `cache`, the file's content.
 */
const char *loader_cache_find(struct bytes cache, const char *name);
