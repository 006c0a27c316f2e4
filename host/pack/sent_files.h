/*
 * What this command has sent to machines. The code is kept, so that a trace gets its symbols even
 * if the program is rebuilt while it runs.
 */
#pragma once

#include <sys/stat.h>

#include "host/trace/embed.h"

/* Warns if an earlier run got other content under this path. */
void sent_files_add(const char *path, struct bytes content, struct content_hash hash);

/* For code that a machine sent to us. */
void sent_files_keep_code(struct bytes content, struct content_hash hash);

/* A path's status when a machine first heard of it. NULL if it was never noted. */
void sent_files_note_status(const char *path, const struct stat *status);
const struct stat *sent_files_status(const char *path);

extern const struct file_source sent_code;
