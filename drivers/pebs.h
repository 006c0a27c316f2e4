/*
 * The calling CPU's PEBS buffer. An overflow only arms PEBS: the next event writes a record here,
 * reloads its counter, and then interrupts. Change nothing while the counters run.
 */
#pragma once

#include "arch/spinlock.h"
#include "drivers/pmc.h"
#include "lib/pmu/pebs_record.h"

#define PEBS_INTERRUPT BIT(62) /* for pmc_acknowledge() */

#define PEBS_BUFFER_WORDS 512

/* The processor's layout. */
struct debug_store {
    u64 branch_trace[4];
    u64 base, index, end, threshold;
    u64 reloads[48]; /* the general counters', and then the fixed ones' */
};

/* It must be zeroed, through a mapping that every address space has. */
struct pebs {
    _Alignas(64) struct debug_store store;
    _Alignas(64) u64 buffer[PEBS_BUFFER_WORDS];
    struct pebs_caps caps;
    u64 groups, enable;
    size_t record_words;
};

/* These two say what PEBS can do, and are 0 where the CPU lacks them. */
void pebs_read_capabilities(const struct pmu_caps *caps, u64 *capabilities, u64 *misc_enable);

/* `groups` are the PEBS_GROUP_* that are wanted. Each record interrupts. */
void pebs_open(struct pebs *pebs, u64 groups);
void pebs_close(const struct pebs *pebs);

/* Sets up a counter as pmc_add() does. `least_latency` matters only to loads by their latency. */
const struct pmc *pebs_add(struct pebs *pebs, struct pmc_bank *bank, unsigned number, u64 control,
                           u64 least_latency);

/* What the counter is to hold after each record. */
void pebs_set_reload(struct pebs *pebs, const struct pmc *counter, u64 value);

/* Disabling forgets an overflow whose record has yet to be written. */
void pebs_enable(const struct pebs *pebs);
void pebs_disable(void);

static inline bool pebs_has_records(const struct pebs *pebs)
{
    return observe(pebs->store.index) != pebs->store.base;
}

/* False past the last. */
bool pebs_read(const struct pebs *pebs, size_t index, struct pebs_record *record);

static inline void pebs_discard_records(struct pebs *pebs)
{
    publish(pebs->store.index, pebs->store.base);
}
