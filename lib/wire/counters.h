/* Counting and sampling with the performance counters. See docs/counters.md. */
#pragma once

#include "lib/wire/message.h"

#define MAX_COUNTER_REQUESTS 64
#define SHORTEST_PERIOD      32 /* Nehalem and Haswell miscount with less */

/* In cycles or instructions: whatever the frequency, the program gets this many between samples. */
#define SHORTEST_TIMED_PERIOD 10000

enum {
    MSG_COUNTER_SETUP = MSG_FIRST_COUNTERS,
    MSG_COUNTER_REQUEST,
    MSG_COUNTER_HEALTH,
    MSG_COUNTER_PLAN,
    MSG_TALLY,
    MSG_COUNTER_PRESENCE,
    MSG_TOPDOWN,
    MSG_INTERVAL,
};

/*
 * From the host; the last one holds. Where the events outnumber the counters, the kernel divides
 * them into passes, the same way each time, and the host sends the job once for each pass.
 */
struct counter_setup_message {
    u64 whole_cpus;     /* the counters stay with the CPU, and run while it has no thread too */
    u64 cpu_tallies;    /* send a tally for each CPU */
    u64 thread_tallies; /* and for each thread */
    u64 may_repeat;     /* else more than one pass is refused */
    u64 pass;
    struct bytes model; /* the name in lib/pmu/models.h that the codes are for; or empty */
    u64 is_repeat;      /* an earlier run has given the warnings */
    u64 topdown_level;  /* 1 or 2 to have the kernel add the events of top-down; else 0 */
    u64 topdown_rings;
    u64 has_regions; /* probes with PROBE_REGION may come */
    u64 interval_ns; /* send the tallies this often; or 0, for once at the end */
};
MESSAGE(counter_setup, MSG_COUNTER_SETUP, whole_cpus, cpu_tallies, thread_tallies, may_repeat, pass,
        model, is_repeat, topdown_level, topdown_rings, has_regions, interval_ns);

#define RING_USER   1
#define RING_KERNEL 2

/* From the host: one event. They are numbered in order, from 0. */
struct counter_request_message {
    u64 generic;        /* enum generic_event; or 0, and the codes hold */
    u64 main_code;      /* see lib/pmu/caps.h */
    u64 efficient_code; /* for the E-cores of a hybrid part */
    u64 cores;          /* a bit for each enum core_kind that is to count it */
    u64 rings;          /* RING_USER, RING_KERNEL */
    u64 period;         /* between samples; 0 to count only. With a frequency, the least. */
    u64 frequency;      /* or 0 */
    u64 is_optional;    /* if the machine lacks it, leave it out and do not refuse */
    u64 joins_previous; /* in the same pass */
    struct bytes name;
    u64 precision;                     /* enum precision, in lib/pmu/pebs.h */
    u64 least_latency;                 /* for precise loads by their latency, in cycles; else 0 */
    u64 main_second, efficient_second; /* see lib/pmu/second_register.h; or 0 */
    u64 is_follower; /* it has no period, and is read at each sample of its group's first */
};
MESSAGE(counter_request, MSG_COUNTER_REQUEST, generic, main_code, efficient_code, cores, rings,
        period, frequency, is_optional, joins_previous, name, precision, least_latency, main_second,
        efficient_second, is_follower);

enum counter_health {
    COUNTERS_ABSENT,
    COUNTERS_ONLY_COUNT, /* an overflow does not interrupt, as under some hypervisors */
    COUNTERS_INTERRUPT,
};

/* What the self-test found, for each CPU of a job that has a setup. */
struct counter_health_message {
    u64 cpu;
    u64 health;        /* enum counter_health */
    u64 stalled;       /* the counters, by number, that stood still while all were on */
    u64 tells_of_pebs; /* the next two are the registers that say what PEBS can do */
    u64 capabilities, misc_enable;
    u64 knows_regions; /* and intervals */
};
MESSAGE(counter_health, MSG_COUNTER_HEALTH, cpu, health, stalled, tells_of_pebs, capabilities,
        misc_enable, knows_regions);

/* In every run, since CPUID may list counters that do not count. */
struct counter_presence_message {
    u64 they_count;
};
MESSAGE(counter_presence, MSG_COUNTER_PRESENCE, they_count);

/*
 * The values of a sample from PEBS. Its stack was walked from the record's registers, unless
 * PRECISE_LATER is 0: then from those of the interrupt.
 */
#define PRECISE_LATER_FRAMES 4

enum precise_value {
    PRECISE_IP,
    PRECISE_LATER, /* the top of the stack when the interrupt came, with zeros after its end */
    PRECISE_BASIC_COUNT = PRECISE_LATER + PRECISE_LATER_FRAMES,

    /* For an event of loads or stores. The source and the latency are as the record has them. */
    PRECISE_CODE = PRECISE_BASIC_COUNT,
    PRECISE_ADDRESS,
    PRECISE_SOURCE,
    PRECISE_LATENCY,
    PRECISE_PHYSICAL, /* or 0 */
    PRECISE_ACCESS_COUNT,
};

#define PASS_NEVER 0xff

struct counter_plan_message {
    u64 pass_count;
    struct bytes passes; /* a byte for each request: its pass, or PASS_NEVER */
};
MESSAGE(counter_plan, MSG_COUNTER_PLAN, pass_count, passes);

/* The requests that the kernel has added for top-down, on one kind of core. */
struct topdown_message {
    u64 design; /* enum topdown_design */
    u64 cores, rings;
    u64 first_request;
    struct bytes inputs; /* a byte for each request from that one on: its enum topdown_input */
};
MESSAGE(topdown, MSG_TOPDOWN, design, cores, rings, first_request, inputs);

enum tally_column {
    TALLY_TIME, /* in TSC ticks */
    TALLY_SWITCHES,
    TALLY_MIGRATIONS,
    TALLY_PAGE_FAULTS,
    TALLY_INTERRUPTS,
    TALLY_FIRST_REQUEST = 8,
    TALLY_COLUMNS = TALLY_FIRST_REQUEST + MAX_COUNTER_REQUESTS,
};

/* What happened on one CPU, or in one thread, while capture was on, since its last tally. */
struct tally_message {
    u64 is_thread;
    u64 id;
    u64 began, ended;     /* a CPU's first and last moment of counting, or 0 */
    struct bytes columns; /* LEB128 numbers, by enum tally_column */
};
MESSAGE(tally, MSG_TALLY, is_thread, id, began, ended, columns);

/* It follows the tallies of each interval. */
struct interval_message {
    u64 time;
    u64 elapsed_ns; /* since capture first came on, by the job's clock */
};
MESSAGE(interval, MSG_INTERVAL, time, elapsed_ns);
