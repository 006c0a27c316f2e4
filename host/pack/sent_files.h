/*
 * What this command has sent to machines. The code is kept, so that a trace gets its symbols even
 * if the program is rebuilt while it runs.
 */
#pragma once

#include "host/trace/embed.h"

/* Warns if an earlier run got other content under this path. */
void sent_files_add(const char *path, struct bytes content, struct content_hash hash);

extern const struct file_source sent_code;
