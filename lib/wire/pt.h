/* Intel PT: what the host asks for, and the raw packets that come back. */
#pragma once

#include "lib/pt.h"
#include "lib/wire/message.h"

enum pt_mode {
    PT_MODE_STREAM,   /* the program is held while the link catches up */
    PT_MODE_CIRCULAR, /* the newest bytes, sent on demand */
    PT_MODE_STOP,     /* the first bytes */
    PT_MODE_COUNT,
};

static inline const char *pt_mode_name(u64 mode)
{
    return mode == PT_MODE_STREAM ? "stream" : mode == PT_MODE_CIRCULAR ? "circular" : "stop";
}

#define MSG_PT_SETUP (MSG_FIRST_PT + 2)

/* Part of a job. */
struct pt_request_message {
    u64 control; /* RTIT_CTL, with a use for the range of each --filter */
    u64 stated;  /* its fields that the user chose */
    u64 mode;    /* enum pt_mode */
    u64 per_thread;
    u64 size; /* of each buffer */
    u64 regions;
    u64 keeps_counts; /* --exact. The kernel only says it back, for whoever receives the run. */
};
MESSAGE(pt_request, MSG_FIRST_PT + 0, control, stated, mode, per_thread, size, regions,
        keeps_counts);

/* After the request: in the job, or ahead of a fetched file. */
struct pt_filter_message {
    u64 range;
    u64 start; /* an offset in the file, or an address if there is no hash */
    u64 size;
    struct bytes hash;
};
MESSAGE(pt_filter, MSG_FIRST_PT + 1, range, start, size, hash);

/* From the kernel, before any data: how every CPU was set up. */
struct pt_setup_message {
    u64 control;
    u64 mode;
    u64 per_thread;
    u64 size;
    u64 regions;
    u64 nominal_ratio; /* 0 if unknown */
    u64 keeps_counts;
};
MESSAGE(pt_setup, MSG_PT_SETUP, control, mode, per_thread, size, regions, nominal_ratio,
        keeps_counts);

/*
 * A slice is what one CPU wrote for one thread between a start and a stop. It begins with a PSB,
 * and the program's code does not change during it. Slices are sent whole and in the order in which
 * they ended, in pieces that each repeat the description.
 */
struct pt_data_message {
    u64 thread;  /* 0 for an idle CPU */
    u64 ordinal; /* among the thread's slices; one that is skipped stands for lost trace */
    u64 pauses;  /* how often the program or --delay had switched capture off by then */
    u64 cpu;
    u64 time;            /* of its start */
    u64 size;            /* of the whole slice */
    u64 offset;          /* of this piece; a circular buffer may have lost the first ones */
    u64 is_cut;          /* trace is lost after its end */
    struct bytes ranges; /* struct pt_range[], unaligned */
    struct bytes data;
    u64 snapshot; /* which sending of the circular buffers it came with, from 1; else 0 */
};
MESSAGE(pt_data, MSG_FIRST_PT + 3, thread, ordinal, pauses, cpu, time, size, offset, is_cut, ranges,
        data, snapshot);
