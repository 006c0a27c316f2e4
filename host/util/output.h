/* Files that the command writes. A failure, such as a full disk, ends it with a message. */
#pragma once

#include <stdio.h>

#include "lib/types.h"

#define DEFAULT_TRACE_PATH "baretrace.data"

/* "-" is stdout. */
FILE *output_open(const char *path);

/* As fileno(), which does not know a `stdout` that progress.h watches. */
int output_descriptor(FILE *file);

/* Fails if any write to `file` did. Stdout is flushed and stays open. */
void output_close(FILE *file, const char *path);

/* A regular file, or nothing yet: not "-", a link, a pipe or a device. */
bool output_is_plain_file(const char *path);

/* For output that is no trace. Fails if `path` holds one. */
void refuse_to_replace_trace(const char *path);

/* Fails if `path` could not be written, so that no run is made in vain. Changes nothing. */
void output_check_path(const char *path);

/* The same file, whatever has become of its name. Negative, with errno set, on an error. */
int reopen(int descriptor, int flags);

/* Copies to the end of `from`. False, with errno set, on an error. */
bool copy_rest(int from, int to);

/* Goes on after short and interrupted writes. False, with errno set, on an error. */
bool write_all(int descriptor, struct bytes bytes);

/* Names `path` and errno's cause. */
_Noreturn void fail_to_write(const char *path);
