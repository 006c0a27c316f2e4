/*
 * The trace file of a run in progress, and the earlier results that it displaces. An existing trace
 * becomes PATH.old at the first write. The one before it waits as PATH.old.old, so that both can be
 * put back. A failure to write ends the command.
 */
#pragma once

#include <stdio.h>

#include "host/util/memory.h"

struct trace_writer {
    char *path;
    FILE *file;            /* NULL until the first write */
    bool can_be_read_back; /* unlike /dev/null or a pipe */
    char *old_path;        /* NULL unless a trace was displaced */
    char *older_path;      /* the same for the one before it */
    bool had_name;
    char buffer[256 * KIB];
};

/* `writer` is zeroed. Fails if the path cannot be written, or another command is writing it. */
void trace_writer_open(struct trace_writer *writer, const char *path);

void trace_writer_append(struct trace_writer *writer, struct bytes bytes);
void trace_writer_flush(struct trace_writer *writer);

/*
 * A descriptor for reading it. If something has cut or removed the file meanwhile, this warns and
 * saves what is left, which may change `path`.
 */
int trace_writer_read_back(struct trace_writer *writer);

/* The rest of that file takes the place of all frames so far. */
void trace_writer_replace_frames(struct trace_writer *writer, int frames);

/* One of these settles what becomes of the displaced traces. */
void trace_writer_drop_older(struct trace_writer *writer);
void trace_writer_put_back(struct trace_writer *writer);

void trace_writer_close(struct trace_writer *writer);

/* Like trace_writer_drop_older(), but a displaced trace of a refused run goes in its place. */
void trace_writer_drop_refused(struct trace_writer *writer);
