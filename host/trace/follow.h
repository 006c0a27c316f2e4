/* A trace that is read while `record` or `pull` writes it. */
#pragma once

#include "host/trace/trace.h"

/* Waits for the file to appear. If it is being written, the trace is left unread. */
NEVER_NULL struct trace *trace_follow(const char *path);

static inline bool trace_is_unread(const struct trace *trace)
{
    return !trace->blocks.count;
}

/* Feeds the trace each new frame and visits it, until the writer has finished or died. */
void trace_follow_frames(struct trace *trace, frame_visitor *visit,
                         void (*before_waiting)(void *context), void *context);
