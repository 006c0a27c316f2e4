/* The time within a chunk, from its timing packets. It agrees with libipt's to the tick. */
#pragma once

#include "host/trace/pt/packets.h"

/* How long a core cycle is, measured between MTC packets, or between PSBs where there are none. */
struct cycle_gauge {
    u64 ticks; /* for 256 cycles */
    bool is_set, has_mtc, follows_psb;
    u32 crystal;
    u64 tsc;
    u64 cycles_since_mtc, cycles_since_tsc;
};

/* Set `config`, and zero the rest. */
struct pt_clock {
    const struct pt_config *config;
    u64 now;
    bool has_tsc, has_tma, has_crystal;
    u32 crystal;     /* the low bits of its count, at `base` */
    u64 base;        /* the time of the last MTC or TSC */
    u64 beyond_base; /* from CYC packets */
    u32 crystal_at_cyc;
    bool has_lost_cycles;
    struct cycle_gauge gauge;
};

void pt_clock_take_mtc(struct pt_clock *clock, u8 payload);

/* Any other packet. False if it makes no sense here. */
bool pt_clock_take(struct pt_clock *clock, const struct pt_packet *packet, bool is_in_psb);
