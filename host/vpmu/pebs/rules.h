/* Which events each design samples precisely, and on which counters. */
#pragma once

#include "host/vpmu/counters/counters.h"

static inline unsigned event_code(const struct counter *counter)
{
    return (unsigned)(counter->select & (SELECT_EVENT | SELECT_UNIT_MASK));
}

/* NULL if silicon would write a true record for the counter as it is set up, else why not. */
const char *pebs_fault_of(struct cpu *cpu, unsigned bit);

/* Then the event that overflows writes the record itself, and not the one after it. */
bool pebs_is_evenly_distributed(struct cpu *cpu, unsigned bit);
