/* The plugin's options (docs/virtual-pmu.md). They do not change once the guest runs. */
#pragma once

#include "host/vpmu/profile.h"

enum {
    NODE_LIMIT = 128
};

struct options {
    struct profile profile; /* as amended by the other options */
    bool counters_interrupt;
    unsigned stolen_counters;
    bool starts_freezing;
    bool pebs_is_basic; /* no adaptive groups */
    bool firmware_assigns_lvt;
    u64 pt_overflow_bytes; /* 0 for never */
    bool hwp_is_on;        /* or CPPC */
    bool names_kvm;
    bool has_instruction_clock;
    bool energy_wraps;
    unsigned throttle_mhz, energy_unit; /* 0 for none; for the part's own */

    unsigned node_count;
    u64 ram_bytes;
    unsigned *cpu_nodes;
};

extern struct options options;

/* Ends the process on a bad option. */
void options_parse(int count, char **words, unsigned cpu_count);
