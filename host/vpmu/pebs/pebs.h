/*
 * Intel's precise sampling. A record holds the registers as its instruction left them, and those
 * are true only between QEMU's blocks. So where a record is near, blocks are cut to one
 * instruction.
 */
#pragma once

#include "host/vpmu/model/model.h"

#define SELECT_ADAPTIVE BIT(34)

/* In PEBS_DATA_CFG, and in the first word of an adaptive record. */
#define GROUP_MEMORY       BIT(0)
#define GROUP_REGISTERS    BIT(1)
#define GROUP_VECTORS      BIT(2)
#define GROUP_BRANCHES     BIT(3)
#define GROUP_BRANCH_COUNT BITS(31, 24) /* less one */

enum {
    FIRST_ADAPTIVE_FORMAT = 4,
    L1_HIT_CYCLES = 5, /* from a load to its use; the core hides them */
};

struct pebs {
    u64 enable, area, groups, latency_threshold;
    u64 misc_changes; /* to MISC_ENABLE, since reset */

    /* A bit for each counter, as in the global registers. */
    u64 counters; /* that write records */
    u64 armed;    /* overflowed: the next event writes one */
    u64 due;
    u64 reported; /* as wrongly set up */

    u64 room;        /* in instructions: no record comes before the last of so many */
    u64 quiet_until; /* and none in a block that ends before this cycle */
};

/* For PERF_CAPABILITIES. */
u64 pebs_capabilities(void);
bool pebs_is_adaptive(void);

/* The counter has gained `events`, and perhaps overflowed with them. */
void pebs_see_events(struct cpu *cpu, unsigned bit, u64 events, bool overflowed);

/* With those of `running` that count in this ring. */
void pebs_plan(struct cpu *cpu, u64 running);

/* Writes the records that the run's last instruction has caused. */
void pebs_see_run(struct cpu *cpu, const struct modelled_run *modelled);

/* The plugin carries out a system instruction itself, and that ends the block anyway. */
static inline bool pebs_must_step(const struct pebs *pebs, const struct block *block)
{
    return pebs->counters && block->count > pebs->room && block->instructions[0].role == ROLE_NONE;
}
