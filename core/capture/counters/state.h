/* What the counters keep for each CPU and thread. Only that CPU, or the thread's, touches it. */
#pragma once

#include "core/capture/pace.h"
#include "core/capture/recorder.h"
#include "drivers/pebs.h"
#include "lib/pmu/topdown.h"
#include "lib/wire/counters.h"

/* A counter that interrupts. It is loaded with minus what is left of its period. */
struct sampler {
    struct pmc counter;
    u64 period;
    u8 event, request, rings;

    /* What the part's rule added to the last load. Those events belong to the next period. */
    struct pmc_load_rule rule;
    u64 excess;
    u64 plain_skid; /* any less can just be taken off the period */

    struct pace pace;
};

/* A counter that writes PEBS records, and is reloaded by the processor. */
struct precise_sampler {
    struct sampler sampler;
    enum pebs_access access;
    bool takes_next_event; /* so each period is one longer than the sampler has it */
    u64 mean_period;       /* about which the periods are drawn; 0 if they are not */
};

/* A counter that only counts. */
struct gauge {
    const struct pmc *counter;
    u8 request;
    u8 metric_count; /* it counts slots, and so many requests after its own are shares of them */
    u64 last_value;
};

/* A counter that is read when another is sampled: see followers.h. */
struct follower {
    const struct pmc *counter;
    const struct sampler *leader;
    u8 event, request;
    u64 carried; /* what the thread had counted when it last left a CPU */
};

/* The ways in which a probe traps. */
enum probe_trap {
    TRAP_BY_REGISTER,
    TRAP_BY_INT3,
    PROBE_TRAP_COUNT,
};

struct thread_counters {
    struct list_link link;
    u32 id;
    const struct cpu *last_cpu;
    u64 tally[TALLY_COLUMNS], sent[TALLY_COLUMNS];
    u64 since_sample[MAX_COUNTER_REQUESTS];

    bool is_in_probe;
    u64 traps_owed[PROBE_TRAP_COUNT]; /* whose cost is still in the tally */
    u64 at_last_refund[TALLY_COLUMNS];
};

struct cpu_counters {
    struct sampler samplers[MAX_BANK_COUNTERS];
    size_t sampler_count;
    struct pmc_bank bank;
    enum counter_health health;
    u64 stalled; /* the counters, by number, that the bank has had to leave out */
    struct cpu *cpu;
    struct recorder *recorder;
    struct thread_counters *thread; /* NULL while idle */
    bool samples_ring_0;

    bool running;
    u64 origin, paused_at; /* the time now, less `origin`, is how long they have run */

    struct gauge gauges[MAX_BANK_COUNTERS];
    size_t gauge_count;
    u64 began, last_time, last_faults, last_interrupts;
    u64 tally[TALLY_COLUMNS], sent[TALLY_COLUMNS];
    const struct trap_cost *on_trial; /* see trap_cost.c */
    u64 before_trial[TALLY_COLUMNS];

    struct precise_sampler precise[MAX_BANK_COUNTERS];
    size_t precise_count;
    u64 random;
    struct pebs pebs;

    struct follower followers[MAX_BANK_COUNTERS];
    size_t follower_count;
    enum topdown_design topdown; /* if the job asks for that */
};

/* By the CPU's index. */
extern struct cpu_counters *counters_of[MAX_CPUS];
