/*
 * A job: MSG_JOB, then strings, files and each facility's messages in any order, then MSG_START.
 * The same frames are baked into an image's ".job" section or sent to a waiting kernel.
 */
#pragma once

#include "lib/wire/message.h"

#define DEFAULT_STACK_DEPTH 512
#define DEFAULT_BUFFER_SIZE (4 * MIB)
#define MIN_BUFFER_SIZE     (4 * KIB)
#define MAX_BUFFER_SIZE     GIB
#define MAX_FREQUENCY       100000

/* At which a deterministic job begins: 2025-01-01, in ns since 1970. */
#define DETERMINISTIC_WALL_TIME (1735689600 * NS_PER_SECOND)

/* In order of preference. */
enum timer_source {
    TIMER_AUTO,
    TIMER_HPET,
    TIMER_PIT,
    TIMER_IPI,
    TIMER_MASKABLE,
};

enum after_job {
    AFTER_WAIT, /* for another job */
    AFTER_HALT,
    AFTER_REBOOT,
    AFTER_POWER_OFF,
};

struct job_message {
    u64 has_host;         /* a host serves files and stdin and takes control messages */
    u64 after;            /* enum after_job */
    u64 frequency;        /* of timed samples; 0 for none */
    u64 timer_source;     /* enum timer_source */
    u64 prefer_cycles;    /* take the timed samples from a cycle counter where one works */
    u64 call_graph;       /* enum call_graph */
    u64 max_depth;        /* 0 for the default; at most SAMPLE_MAX_USER_DEPTH */
    u64 user_stacks_only; /* -U */
    u64 lossless;
    u64 buffer_size; /* of each CPU's ring; 0 for the default */
    u64 start_disabled;
    u64 delay;   /* ns until capture is switched on; 0 for none */
    u64 timeout; /* ns of the program's run; 0 for none */
    u64 data_mappings;
    u64 cpu_count; /* 0 for all that the machine can spare */
    u64 huge_pages;
    u64 prefault;
    u64 seed;
    u64 wall_time; /* ns since 1970; 0 to ask the machine */
    u64 user_id;
    u64 group_id;
    u64 terminals; /* bit n: the host's descriptor n is a terminal */
    u64 terminal_rows;
    u64 terminal_columns;
    struct bytes cpu_list;  /* a byte for each CPU, by its place in the MADT; overrides the count */
    struct bytes program;   /* the path to load; empty to describe the machine and end */
    struct bytes directory; /* the working directory, free of links */
    struct bytes host_name;
    u64 follows_processes; /* the host can tell processes apart, so the program may start them */
    u64 sends_inventory;   /* lib/wire/inventory.h */
    u64 deterministic;     /* core/sched/job_clock.h */
    u64 clear_environment; /* only for the trace to tell */
};
MESSAGE(job, MSG_JOB, has_host, after, frequency, timer_source, prefer_cycles, call_graph,
        max_depth, user_stacks_only, lossless, buffer_size, start_disabled, delay, timeout,
        data_mappings, cpu_count, huge_pages, prefault, seed, wall_time, user_id, group_id,
        terminals, terminal_rows, terminal_columns, cpu_list, program, directory, host_name,
        follows_processes, sends_inventory, deterministic, clear_environment);

#define MAX_STRINGS_SIZE (2 * MIB) /* arguments and environment together */

enum string_list {
    STRINGS_ARGUMENTS,
    STRINGS_ENVIRONMENT,
};

/* The next piece of a list of strings, each of which ends in a NUL. A piece may end anywhere. */
struct strings_message {
    u64 list; /* enum string_list */
    struct bytes data;
};
MESSAGE(strings, MSG_STRINGS, list, data);

/* MSG_START has no payload. */

enum control_action {
    CONTROL_STOP,         /* end the run; value: the signal that asked for it */
    CONTROL_TIME_OUT,     /* dump the stacks, then end the run */
    CONTROL_STACK_DUMP,   /* the host's SIGUSR1: also dumps a circular PT buffer */
    CONTROL_CLOSE_OUTPUT, /* nobody reads descriptor `value` any more */
};

struct control_message {
    u64 action; /* enum control_action */
    u64 value;
};
MESSAGE(control, MSG_CONTROL, action, value);
