/* What runtimes say about the code that they generate. The kernel only passes it on. */
#pragma once

#include "lib/wire/message.h"

#define MAX_JIT_BYTES GIB /* in all the files of one job */

enum jit_format {
    JIT_NONE,
    JIT_PERF_MAP, /* perf-PID.map */
    JIT_DUMP,     /* jit-PID.dump */
};

/* A piece of one write to such a file. The pieces of a write follow each other. */
struct jit_data_message {
    u64 time;
    u64 clock;   /* CLOCK_MONOTONIC at `time`, which a jitdump's records go by; or 0 */
    u64 file;    /* tells the files of a run apart */
    u64 format;  /* enum jit_format */
    u64 process; /* the PID in the file's name */
    u64 writer;  /* the writer's address space plus 1; 0 if that is unknown */
    u64 offset;
    u64 left; /* of the write, after this piece */
    struct bytes data;
};
MESSAGE(jit_data, MSG_JIT_DATA, time, clock, file, format, process, writer, offset, left, data);
