/* Probes on the program's functions: what the host asks for, and what a recorded hit carries. */
#pragma once

#include "lib/wire/message.h"

/* What the function does, or why it is watched. Never reuse a number. */
enum probe_role {
    PROBE_SNAPSHOT,       /* --snapshot-at */
    PROBE_FREE,           /* (block) */
    PROBE_MALLOC,         /* (size) */
    PROBE_CALLOC,         /* (count, size) */
    PROBE_REALLOC,        /* (block, size) */
    PROBE_MEMALIGN,       /* (alignment, size) */
    PROBE_POSIX_MEMALIGN, /* (&block, alignment, size); the result is the block, or 0 */
    PROBE_MMAP,           /* (start, size): no probe, but the kernel's note of a new mapping */
    PROBE_REALLOCARRAY,   /* (block, count, size) */
    PROBE_HEAP_CALLOC,    /* (heap, count, size) */
    PROBE_HEAP_REALLOC,   /* (heap, block, size) */
    PROBE_SLOW_RETURN,    /* --snapshot-at with --longer-than: only slow calls are recorded */
    PROBE_REGION,         /* stat --region: its calls are counted, and none is recorded */
    PROBE_SETJMP,         /* a longjmp may land at its return address */
    PROBE_SET_LANDING,    /* (context, address): an exception is about to land there */
    PROBE_ROLE_COUNT,
};

static inline bool probe_allocates(enum probe_role role)
{
    return role >= PROBE_MALLOC && role <= PROBE_HEAP_REALLOC && role != PROBE_MMAP;
}

/* These are recorded as they return, with the caller's stack; the others on entry. */
static inline bool probe_awaits_return(enum probe_role role)
{
    return probe_allocates(role) || role == PROBE_SLOW_RETURN;
}

/*
 * Part of a job, or sent ahead of a fetched file. It applies wherever that file is mapped. One with
 * no hash only says that others may follow.
 *
 * A kernel refuses a role that it does not know, and the first ones know none after PROBE_MMAP. A
 * probe that a job can do without has its hash in `optional_hash`, which those pass over.
 */
struct probe_message {
    u64 role;          /* enum probe_role */
    u64 offset;        /* of the function's first instruction, in the file */
    struct bytes hash; /* of the file's content */
    struct bytes optional_hash;
    u64 region; /* for PROBE_REGION: any number, which several functions may share */
};
MESSAGE(probe, MSG_FIRST_PROBE, role, offset, hash, optional_hash, region);

#define MSG_SLOW_CALL (MSG_FIRST_PROBE + 1)

/* Part of a job, ahead of any PROBE_SLOW_RETURN. */
struct slow_call_message {
    u64 longer_than_ns;
};
MESSAGE(slow_call, MSG_SLOW_CALL, longer_than_ns);

#define MSG_REGION (MSG_FIRST_PROBE + 2)

/* At the end of a run, for each region that was entered: its sum over all threads. */
struct region_message {
    u64 region;
    u64 calls;
    u64 late_ends;        /* calls that were found to be over only some time after they were */
    struct bytes columns; /* as in a tally */
};
MESSAGE(region, MSG_REGION, region, calls, late_ends, columns);

/* The values of an EVENT_PROBE sample. One taken on entry ends before PROBE_VALUE_RESULT. */
enum probe_value {
    PROBE_VALUE_ROLE,
    PROBE_VALUE_FIRST_ARGUMENT,
    PROBE_VALUE_SECOND_ARGUMENT,
    PROBE_VALUE_THIRD_ARGUMENT,
    PROBE_VALUE_RESULT,
    PROBE_VALUE_ENTRY_TIME,
    PROBE_VALUE_COUNT,
};
