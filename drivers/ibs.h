/*
 * The calling CPU's IBS. It has two samplers, for ops and for fetches, which share one NMI. Each
 * takes one sample and then waits to be armed again. All but ibs_route_nmi() is safe in the
 * handler.
 */
#pragma once

#include "lib/ibs/caps.h"
#include "lib/ibs/registers.h"

enum ibs_sampler {
    IBS_OP,
    IBS_FETCH,
    IBS_SAMPLER_COUNT,
};

struct ibs_arming {
    u64 period; /* a multiple of IBS_PERIOD_STEP within the processor's range */
    bool counts_ops, l3_misses_only;
    bool randomise; /* the low bits of the count, which the period cannot reach */
};

/* On one CPU at a time. False if IBS has no entry in the local APIC, or its registers are not
 * there. */
bool ibs_route_nmi(const struct ibs_caps *caps);
void ibs_mask_nmi(void);

/* `last_control` is that of the sample just read, or 0. */
void ibs_arm(const struct ibs_caps *caps, enum ibs_sampler sampler, struct ibs_arming arming,
             u64 last_control);

/* The waiting sample's registers, and how many; 0 if there is none. */
size_t ibs_read(const struct ibs_caps *caps, enum ibs_sampler sampler, u64 values[IBS_MAX_VALUES]);

/* True if that threw a sample away. Its NMI may still arrive. */
bool ibs_stop(const struct ibs_caps *caps, enum ibs_sampler sampler);
