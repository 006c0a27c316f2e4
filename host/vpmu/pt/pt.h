/*
 * Intel Processor Trace. flow.c decides what to say, packets.c and timing.c how to say it, and
 * output.c where it goes.
 */
#pragma once

#include "host/vpmu/instruction.h"

struct cpu;

#define CTL_TRACE          BIT(0)
#define CTL_CYC            BIT(1)
#define CTL_KERNEL         BIT(2)
#define CTL_USER           BIT(3)
#define CTL_CR3_FILTER     BIT(7)
#define CTL_TOPA           BIT(8)
#define CTL_MTC            BIT(9)
#define CTL_TSC            BIT(10)
#define CTL_NO_COMPRESSION BIT(11)
#define CTL_BRANCHES       BIT(13)
#define CTL_MTC_PERIOD     BITS(17, 14)
#define CTL_CYC_THRESHOLD  BITS(22, 19)
#define CTL_PSB_PERIOD     BITS(27, 24)
#define CTL_RANGES         BITS(47, 32)
#define CTL_RANGE(n)       (BITS(35, 32) << 4 * (n))

#define PT_STATUS_ERROR   BIT(4)
#define PT_STATUS_STOPPED BIT(5)

#define CR3_COMPARED BITS(63, 5)

enum range_use {
    RANGE_UNUSED,
    RANGE_FILTERS,
    RANGE_STOPS,
};

enum {
    PT_RANGE_LIMIT = 4,
    PT_RETURN_LIMIT = 64,
    PT_BURST_BYTES = 64, /* packets reach memory when this many are waiting */
};

struct pt_output {
    u64 base;
    u32 selector; /* the low half of OUTPUT_MASK_PTRS: an entry's index, or a range's mask */
    u32 offset;
    u64 entry, following_entry; /* as cached from the table */
    bool has_interrupted;       /* for this region */
};

struct pt_packets {
    u8 waiting[2 * PT_BURST_BYTES];
    unsigned waiting_size;
    u64 outcomes; /* of branches, for the next TNT packets; the latest is lowest */
    unsigned outcome_count, outcome_limit;
    u64 last_ip;
    bool knows_last_ip;
    bool awaits_target;            /* a FUP is out, and the packet that it belongs with is not */
    u64 since_psb, since_overflow; /* bytes */
    bool is_overflowing;
    u64 overflow_ends_at;
};

struct pt_timing {
    u64 mtc_period; /* the number of the last one announced */
    u64 cyc_tsc;    /* the time that CYC packets have accounted for */
};

struct pt {
    /* The manual's TriggerEn, ContextEn, FilterEn and PacketEn. */
    bool is_triggered, in_context, in_filter, is_enabled;
    bool is_starting; /* the wrmsr that set TraceEn has yet to retire */
    bool owes_stray_fup;
    u8 mode; /* as last reported */

    u64 control, status, cr3_match;
    u64 range_bounds[2 * PT_RANGE_LIMIT]; /* first and last address of each */

    u64 returns[PT_RETURN_LIMIT];
    unsigned return_top, return_count;

    struct pt_packets packets;
    struct pt_timing timing;
    struct pt_output output;
};

/* TraceEn was just set, or is about to be cleared. */
void pt_start(struct cpu *cpu);
void pt_stop(struct cpu *cpu);

/*
 * All that a plain block needs where no address range is in use. `after` is the block's end. The
 * CPU's tally may be open.
 */
void pt_near_branch(struct cpu *cpu, enum flow flow, u64 after, u64 target);

/* These three are for a triggered trace, between instructions. */
void pt_retire(struct cpu *cpu, const struct run *run);
/* An interrupt or exception at `from` has brought the CPU to its handler. */
void pt_interrupt(struct cpu *cpu, u64 from);
/* Writes what is periodic: PSB+, MTC, and an overflow on request. */
void pt_attend(struct cpu *cpu);
