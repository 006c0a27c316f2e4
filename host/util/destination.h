/* Where a result goes. An earlier file of that name stays until the new one is whole. */
#pragma once

#include <stdio.h>

#include "lib/types.h"

struct destination {
    FILE *file;
    const char *path;
    char *draft_path; /* renamed to `path` at the end; or NULL */
    bool is_spooled;  /* `file` is temporary, and is copied to `path` at the end */
};

/*
 * "-" is stdout. With `seekable`, the file can seek even if that is a pipe. One at a time. It fails
 * if `path` is a trace.
 */
struct destination destination_open(const char *path, bool seekable);
void destination_close(struct destination *destination);
