/* What a chunk's packets say of the path, with their times. It takes no code to read that. */
#pragma once

#include "host/trace/pt/chunks.h"
#include "host/trace/pt/packets.h"

enum clue_kind {
    /* A branch asks for these. */
    CLUE_OUTCOMES, /* of conditional branches and compressed returns; the first is the highest */
    CLUE_TARGET,

    /* Events, which take effect once the clues before them are used up. */
    CLUE_START,     /* tracing was on, at this address, as the chunk began */
    CLUE_ENTRY,     /* it goes on here */
    CLUE_WAYPOINT,  /* the path passes here */
    CLUE_INTERRUPT, /* before this instruction; a target or an exit follows */
    CLUE_EXIT,      /* to this address, or to NO_ADDRESS */
    CLUE_TICK,      /* only a time */

    CLUE_END,
};

#define NO_ADDRESS UINT64_MAX

struct clue {
    u64 value, time;
    u8 kind;
    u8 count, last_count; /* of outcomes: in all, and in the last of the packets that held them */
};

typedef ARRAY(struct clue) clue_list;

/* As array_push(), for hot loops: the item has no particular value. */
#define array_push_unset(array)                                                                    \
    (likely((array)->count < (array)->capacity) ? &(array)->items[(array)->count++]                \
                                                : array_push(array))

/*
 * Replaces `clues`, and ends them with CLUE_END. False at a packet that is damaged, out of place or
 * rare: an overflow, a transaction, a change of mode or page tables while tracing is on.
 */
bool clues_read(const struct pt_chunk *chunk, const struct pt_config *config, clue_list *clues);
