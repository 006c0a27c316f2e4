/* CAPTURE: what a run records. */
#pragma once

#include "host/cli/options.h"
#include "host/machine/machine.h"

/*
 * Counters, PT and IBS each have a file with an option group and one of these. Add the group to
 * CAPTURE_GROUPS, and the facility to the table in capture_options.c.
 */
struct facility {
    /* The FACILITY_* bits that its options ask of the machine; 0 if they were not given. */
    unsigned (*needs)(void);

    /*
     * Called if it has needs, once the program is packed. It may change job->settings, such as the
     * frequency. `machine` has been chosen, and is NULL for a baked image.
     */
    void (*add_to_job)(struct job *job, const struct machine *machine);
};

extern const struct option_group sampling_options, gate_options;
extern const struct option_group counter_options;
extern const struct option_group branch_options;
extern const struct option_group pt_options;
extern const struct option_group ibs_options;
extern const struct option_group off_cpu_options;

/* clang-format off */
#define CAPTURE_GROUPS \
    &sampling_options, \
    &gate_options, \
    &off_cpu_options, \
    &counter_options, \
    &branch_options, \
    &pt_options, \
    &ibs_options
/* clang-format on */

unsigned capture_needs(void);
void capture_add_to_job(struct job *job, const struct machine *machine);

/* -F, or its default. */
u64 capture_frequency(void);

/* For a subcommand that has gate_options without the rest. */
void gate_add_to_job(struct job *job);
