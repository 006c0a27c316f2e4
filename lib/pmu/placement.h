/* Which counter counts which event. On the wrong one, an event silently counts something else. */
#pragma once

#include "lib/pmu/caps.h"

/*
 * The counters, by number, that can count `code`. None if it is 0, has bits that this CPU lacks, or
 * needs a second register other than those of second_register.h.
 */
u64 pmu_counters_for(const struct pmu_caps *caps, u64 code);

/* Zen adds more than 15 a cycle only with the help of the next counter, which is then taken. */
bool pmu_needs_pair(const struct pmu_caps *caps, u64 code);

/* Before family 15h, a package's cores share the counters behind their northbridge's events. */
bool pmu_counts_for_package(const struct pmu_caps *caps, u64 code);

/* A bound on what a counter gains in one tick of the TSC. */
u64 pmu_most_events_a_tick(const struct pmu_caps *caps, u64 code);

/*
 * Gives each code a counter of its own among its `choices`: a fixed one where it can, else the
 * lowest that is free. False if they do not all fit.
 */
bool pmu_place(const struct pmu_caps *caps, const u64 *codes, const u64 *choices, size_t count,
               u8 *counters);
