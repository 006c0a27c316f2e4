/*
 * For `--exact`: replaces the PT packets in a trace file by their counts. They are stored like any
 * other frame at first, so a run that is killed leaves a trace of PT. Those of a long run are then
 * counted as they come, and never reach the disk.
 */
#pragma once

#include "host/link/trace_writer.h"
#include "host/trace/embed.h"

/* Zero it, and set `source`. */
struct packet_counter {
    const struct file_source *source;
    u64 packet_bytes;
    struct counting_thread *thread; /* once the run is long */
};

/* Each frame of the run, before it is written. True if the file need not hold it. */
bool packet_counter_take(struct packet_counter *counter, struct trace_writer *writer,
                         const struct frame *frame);

/* One of these ends it. */
void packet_counter_finish(struct packet_counter *counter, struct trace_writer *writer);
void packet_counter_abandon(struct packet_counter *counter);
