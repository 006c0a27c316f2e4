/*
 * The host's part in a run: it records what the kernel sends, serves files and stdin, and passes
 * on Ctrl-C and SIGUSR1. Its memory does not grow with the length of the run.
 */
#pragma once

#include "host/link/connection.h"
#include "host/link/recording.h"
#include "host/pack/job.h"

struct session_plan {
    const struct job *job;
    struct recording *recording;

    /* Optional. on_tick() comes about ten times a second, and replaces the progress line. */
    frame_visitor *on_frame;
    void (*on_tick)(void *context);
    void *context;
};

struct session_link {
    struct connection *connection;
    bool (*watch)(void *context); /* optional, and called often: false once the machine is gone */
    void *context;
    const struct frame_sink *sink; /* optional: what we send goes through this */
};

enum session_end {
    SESSION_ENDED,        /* the kernel ended the run, or panicked */
    SESSION_STOPPED,      /* the user asked for a stop, and we could not wait for the kernel */
    SESSION_TIMED_OUT,    /* the same after the job's timeout */
    SESSION_MACHINE_LOST, /* the caller says how */
};

/* The kernel has the job, or it is queued on the connection. Call signals_catch() first. */
enum session_end session_run(const struct session_plan *plan, const struct session_link *link);

/* How long a machine may take to begin this job, in ns. */
u64 session_start_limit(const struct job_message *settings);

int session_exit_status(const struct session_plan *plan, enum session_end end);

struct frame_sink sink_into_connection(struct connection *connection);
