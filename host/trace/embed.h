/* Finishes a trace file, so that it reads the same without the files that the run used. */
#pragma once

#include "host/trace/trace.h"

/* Somewhere to look for a mapped file that is not at its recorded path, such as a boot image. */
struct file_source {
    /* The content with this hash, or nothing. It is checked and copied at once. */
    struct bytes (*find)(void *context, const struct content_hash *hash);
    void *context;
};

/* Names every stack. With PT, IBS or PEBS, whose addresses are in none, it loads all mapped code.
 */
void trace_load_names(struct trace *trace);

/*
 * Appends the symbols and lines that the trace's stacks need; all symbols where it has IBS or PEBS;
 * code too where it has PT; and last the seal, without which a trace reads as incomplete. `trace`
 * is fresh from trace_open(), and stays good for the summary. `source` may be NULL. If the file
 * cannot be written, this warns and returns false; what was in it stays readable.
 */
bool trace_embed(struct trace *trace, const struct file_source *source);
