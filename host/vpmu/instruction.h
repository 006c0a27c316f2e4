/* What the PMU needs to know of an x86 instruction, and of a block of them. */
#pragma once

#include "host/vpmu/base.h"

enum flow {
    FLOW_NEXT,
    FLOW_CONDITIONAL,
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_INDIRECT_JUMP,
    FLOW_INDIRECT_CALL,
    FLOW_RETURN,
    FLOW_FAR, /* may change the ring or the mode */
    FLOW_SOFTWARE_INTERRUPT,
};

enum role {
    ROLE_NONE,
    ROLE_CPUID,
    ROLE_RDMSR,
    ROLE_WRMSR,
    ROLE_RDPMC,
    ROLE_RDTSC,
    ROLE_RDTSCP,
    ROLE_HALT,
    ROLE_READ_PORT, /* 32 bits, at the port in DX */
    ROLE_WRITE_PORT,
    ROLE_WRITE_CR3,
    ROLE_FLUSH_TLB,
};

enum access_kind {
    ACCESS_LOAD = 1,
    ACCESS_STORE = 2,
};

struct instruction {
    u16 index, offset; /* within its block */
    u8 size;
    u8 flow;        /* enum flow */
    u8 role;        /* enum role */
    u8 repeated;    /* for a rep instruction, the access_kinds of one round; else 0 */
    bool is_locked; /* an atomic read and write */
};

/* A tally holds both counts of many plain blocks in one word. Any other block overweighs it. */
#define TALLY_BRANCHES     BITS(30, 0)
#define TALLY_INSTRUCTIONS BITS(61, 31)
#define TALLY_OVERWEIGHT   BIT(62)

/*
 * One of QEMU's translation blocks. It has no address: QEMU reuses it wherever its page is mapped.
 */
struct block {
    u64 weight; /* what it adds to a tally */
    u32 count;
    u32 branches; /* 0 or 1: a branch ends its block */
    u16 size;     /* in bytes */
    u8 flow;      /* of its last instruction */
    /* Reaching another block means that all of this one retired, in one ring and address space. */
    bool is_plain;
    /* Arriving at the last instruction means that it has yet to retire. */
    bool may_stop_short;
    int loop_offset; /* the target of a final direct branch back into this block, or -1 */
    struct block *older;
    struct instruction instructions[];
};

/* Instructions `first` up to `end` of a block have retired, and execution goes on at `next`. */
struct run {
    const struct block *block;
    u64 start; /* the block's address */
    unsigned first, end;
    u64 next;
};

/* Fills all but the place in the block. For a direct branch, also gives its displacement. */
bool instruction_decode(struct instruction *instruction, const u8 *bytes, size_t size,
                        int64_t *displacement);

static inline const struct instruction *run_last(const struct run *run)
{
    return &run->block->instructions[run->end - 1];
}

static inline u64 run_address(const struct run *run, unsigned index)
{
    return run->start + run->block->instructions[index].offset;
}

static inline u64 run_fall_through(const struct run *run)
{
    return run_address(run, run->end - 1) + run_last(run)->size;
}

static inline bool run_ends_in_taken_branch(const struct run *run)
{
    enum flow flow = run_last(run)->flow;

    return flow == FLOW_CONDITIONAL ? run->next != run_fall_through(run) : flow != FLOW_NEXT;
}
