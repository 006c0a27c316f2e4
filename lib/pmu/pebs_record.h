/* The records that PEBS writes, in every format. */
#pragma once

#include "lib/pmu/pebs.h"

/* What an adaptive record holds beyond its header. The older formats hold both. */
#define PEBS_GROUP_MEMORY    BIT(0)
#define PEBS_GROUP_REGISTERS BIT(1)

/* What the record lacks is zero. */
struct pebs_record {
    u64 counters; /* before format 3, all that had overflowed */
    u64 ip;       /* of the instruction that caused the event; in format 1, of the next */
    u64 address, source, latency;

    /* As that instruction left them. */
    u64 next_ip;
    u64 registers[16]; /* by DWARF number */
};

/* In bytes. `groups` is 0 where the CPU is not adaptive. */
size_t pebs_record_size(u8 format, u64 groups);

void pebs_record_read(struct pebs_record *record, const u64 *words, u8 format, u64 groups);
