/*
 * Where the kernel's frames end up: the trace file, our stdout and stderr, and returned files. It
 * needs no job and no return path. Frames are appended as they arrive, so that a command that is
 * killed leaves a readable trace.
 */
#pragma once

#include "host/link/streams.h"
#include "host/trace/embed.h"

struct recorder;

/*
 * An existing trace becomes PATH.old once there is something to write, so a machine that does not
 * start costs no trace. With NULL there is no trace file, and returned files go under the default
 * trace's name. A failure to write, now or later, ends the command.
 */
struct recorder *recorder_open(const char *path);

/* Each frame of one run, in order and once. Some may be missing. */
void recorder_take(struct recorder *recorder, const struct frame *frame);

/* Adds a message of lib/wire/annotation.h. */
void recorder_annotate(struct recorder *recorder, const struct message_layout *layout,
                       const void *message);

void recorder_flush(struct recorder *recorder);

/* The run so far. It is fed samples only if its `on_sample` is set. */
struct trace *recorder_trace(struct recorder *recorder);

struct streams *recorder_streams(struct recorder *recorder);

/* Bytes of trace so far. */
u64 recorder_size(const struct recorder *recorder);

enum recorder_summary {
    SUMMARY_FULL,
    SUMMARY_PROBLEMS,
};

/*
 * Adds symbols to the trace file, prints a summary and frees the recorder. `source` may be NULL.
 * False if the symbols or a returned file could not be stored.
 */
bool recorder_finish(struct recorder *recorder, const struct file_source *source,
                     enum recorder_summary summary);
