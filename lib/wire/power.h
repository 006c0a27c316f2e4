/*
 * A job's wishes for the clock, the prefetchers and the energy meters. What came of them goes back
 * as statistics, under the keys named here. See docs/machine-control.md.
 */
#pragma once

#include "lib/wire/message.h"

enum {
    MSG_ENERGY_REQUEST = 46,
    MSG_CPU_CONTROL = 47,
};

enum speed {
    SPEED_AS_FOUND,
    SPEED_BASE,
    SPEED_MAX,
    SPEED_FIXED,
};

enum prefetcher {
    PREFETCHER_L1_STREAM,
    PREFETCHER_L1_STRIDE,
    PREFETCHER_L1_REGION,
    PREFETCHER_L2_STREAM,
    PREFETCHER_L2_ADJACENT,
    PREFETCHER_UP_DOWN,
    PREFETCHER_COUNT,
};

#define ALL_PREFETCHERS (BIT(PREFETCHER_COUNT) - 1)

__attribute__((unused)) static const char *const prefetcher_names[PREFETCHER_COUNT + 1] = {
    "l1-stream", "l1-stride", "l1-region", "l2-stream", "l2-adjacent", "up-down"};

struct cpu_control_message {
    u64 speed; /* enum speed */
    u64 mhz;   /* with SPEED_FIXED */
    u64 sets_prefetchers;
    u64 prefetchers_on; /* a bit for each; the machine must have them, unless this is all */
};
MESSAGE(cpu_control, MSG_CPU_CONTROL, speed, mhz, sets_prefetchers, prefetchers_on);

#define KEY_SPEED           "cpu_freq_mode"
#define KEY_SPEED_MHZ       "cpu_freq_mhz" /* not with SPEED_MAX, which promises none */
#define KEY_PREFETCHERS_ON  "prefetchers_on"
#define KEY_PREFETCHERS_OFF "prefetchers_off"

enum energy_domain {
    ENERGY_PACKAGE,
    ENERGY_CORES,
    ENERGY_RAM,
    ENERGY_DOMAIN_COUNT,
};

/* The statistic is in microjoules, for the whole machine. */
__attribute__((unused)) static const struct {
    const char *event, *key;
} energy_names[ENERGY_DOMAIN_COUNT] = {
    {"energy-pkg", "energy_pkg_uj"},
    {"energy-cores", "energy_cores_uj"},
    {"energy-ram", "energy_ram_uj"},
};

struct energy_request_message {
    u64 domain; /* enum energy_domain */
};
MESSAGE(energy_request, MSG_ENERGY_REQUEST, domain);
