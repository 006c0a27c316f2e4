/* Where an export goes. An earlier file of that name stays until the new one is whole. */
#pragma once

#include <stdio.h>

#include "host/trace/trace.h"

struct destination {
    FILE *file;
    const char *path;
    char *draft_path; /* renamed to `path` at the end; or NULL */
    bool is_spooled;  /* `file` is temporary, and is copied to `path` at the end */
};

/* "-" is stdout. With `seekable`, the file can seek even if that is a pipe. One at a time. */
struct destination destination_open(const char *path, bool seekable);
void destination_close(struct destination *destination);

/* Fails if `path` is the trace's own file. */
void refuse_to_overwrite(const char *path, const struct trace *trace);
