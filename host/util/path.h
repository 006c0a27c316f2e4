/* Paths as text. Nothing here looks at the file system. */
#pragma once

#include "host/util/memory.h"

/* `name` itself if it is absolute. The caller frees the result. */
NEVER_NULL char *path_join(const char *folder, const char *name);

/* All but the last part: "/" for "/usr", "." for "a". The caller frees it. */
NEVER_NULL char *path_folder(const char *path);

const char *path_last_part(const char *path);

/* Whether `path` is `root` or lies under it. Both are plain. */
bool path_is_within(const char *path, const char *root);

/* Absolute, shorter than PATH_MAX, with no NUL, and with no part that is empty, "." or "..". */
bool path_is_plain(struct bytes path);
