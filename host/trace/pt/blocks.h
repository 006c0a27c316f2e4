/* The traced code as a graph of blocks, each decoded once, on first use. For one thread. */
#pragma once

#include "host/trace/pt/steps.h"

/* How a block's last instruction finds the next. */
enum block_exit {
    EXIT_CONDITIONAL,
    EXIT_DIRECT, /* also where it only runs on */
    EXIT_INDIRECT,
    EXIT_RETURN,
    EXIT_UNKNOWN, /* it is empty: there is no code, or none that we are sure of */
};

enum block_edge {
    EDGE_ON, /* to the instruction after it */
    EDGE_AWAY,
};

struct block {
    u64 first;
    u32 epoch;             /* in which it was last found to be the code at its address */
    s32 distance;          /* from its end to where EDGE_AWAY leads */
    struct block *next[2]; /* by edge; a guess, for block_after() */
    u64 passes[2];         /* by edge, in this epoch */
    u64 function;          /* the start of one that holds all of it, or 0 */
    u16 count, size;
    u8 last_offset;
    bool is_from_file;
    u8 kind; /* enum step_kind */
    u8 exit; /* enum block_exit */
};

#define RECENT_BLOCK_BITS 13

/* An epoch lasts while the code stays the same, and so does the one whom the tallies are for. */
struct blocks {
    u32 epoch;
    u32 files_epoch; /* the first with the files that are mapped now */
    const struct code_image *files;
    struct block_tally owner; /* without its block */
    const struct space *space;
    ARRAY(struct block *) current;                /* those of this epoch */
    struct block *recent[1 << RECENT_BLOCK_BITS]; /* by address; guesses */
    struct map all;                               /* by address and range */
    struct block none;                            /* the first guess, which is never current */
    struct pool pool;
};

NEVER_NULL struct blocks *blocks_new(void);
void blocks_free(struct blocks *blocks);

/* Call it before each chunk. It may end the epoch, and then adds its tallies if they are wanted. */
void blocks_turn_to(struct blocks *blocks, const struct flow_request *request, tally_list *tallies);

/* Ends the epoch. `tallies` may be NULL. */
void blocks_end_epoch(struct blocks *blocks, tally_list *tallies);

/* For the two below, where their guess is not of this epoch or not at that address. */
NEVER_NULL struct block *blocks_find(struct blocks *blocks, u64 address, struct block *guess);

static inline struct block *block_at(struct blocks *blocks, u64 address)
{
    struct block **recent = &blocks->recent[mix_bits(address) % ARRAY_SIZE(blocks->recent)];

    if (unlikely((*recent)->first != address || (*recent)->epoch != blocks->epoch))
        *recent = blocks_find(blocks, address, *recent);
    return *recent;
}

static inline u64 block_end(const struct block *block)
{
    return block->first + block->size;
}

static inline struct block *block_after(struct blocks *blocks, struct block *block, u64 edge)
{
    if (unlikely(block->next[edge]->epoch != blocks->epoch))
        block->next[edge] =
            blocks_find(blocks, block_end(block) + (edge == EDGE_AWAY ? (u64)block->distance : 0),
                        block->next[edge]);
    return block->next[edge];
}

/* Its instructions before the one at `address`; with a count of 0 if none starts there. */
struct step block_part_before(const struct blocks *blocks, const struct block *block, u64 address);
