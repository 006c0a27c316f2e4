/*
 * Where the kernel's frames end up: the trace file, our stdout and stderr, and returned files. It
 * needs no job and no return path. Frames are appended as they arrive, so that a command that is
 * killed leaves a readable trace.
 */
#pragma once

#include "host/link/streams.h"
#include "host/trace/embed.h"

struct recording;

/*
 * An existing trace becomes PATH.old, and comes back if the job is refused or its program never
 * starts. With NULL there is no trace file. A failure to write, now or later, ends the command.
 */
struct recording *recording_open(const char *path);

/* Each frame of one run, in order and once. Some may be missing. */
void recording_take(struct recording *recording, const struct frame *frame);

/* Adds a message of lib/wire/annotation.h. */
void recording_annotate(struct recording *recording, const struct message_layout *layout,
                        const void *message);

/* Keeps this run's changes under that folder for write_back_apply(). */
void recording_write_back(struct recording *recording, const char *folder);

/* Before the first frame: where mapped files are, other than among those that were sent. */
void recording_find_files_in(struct recording *recording, const struct file_source *source);

/* For --exact, on a kernel that is too old to say so itself: see packet_counter.h. */
void recording_keep_counts(struct recording *recording);

void recording_flush(struct recording *recording);

/* The run so far. It is fed samples only if its `on_sample` is set. */
struct trace *recording_trace(struct recording *recording);

struct streams *recording_streams(struct recording *recording);

/* Bytes of trace so far. */
u64 recording_size(const struct recording *recording);

/* For `pull`, whose caller is promised a trace of whatever run it was given. */
void recording_keep_refusal(struct recording *recording);

/* For a run that is to be made again: frees the recording, and puts an earlier trace back. */
void recording_abandon(struct recording *recording);

enum recording_summary {
    SUMMARY_FULL,
    SUMMARY_PROBLEMS,
};

/*
 * Adds symbols to the trace file, prints a summary and frees the recording. `source` may be NULL.
 * False if the symbols or a returned file could not be stored.
 */
bool recording_finish(struct recording *recording, const struct file_source *source,
                      enum recording_summary summary);
