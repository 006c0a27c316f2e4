/* Debug files from the servers that the user has named in DEBUGINFOD_URLS. */
#pragma once

#include "lib/types.h"

/*
 * The path of the file in debuginfod's cache, which the caller frees; or NULL. `name` is for
 * messages. After a failure other than "not found" it warns, and asks no more.
 */
char *debuginfod_fetch(struct bytes build_id, const char *name);
