/* One CPU's share of the model. Only the files of this folder see inside it. */
#pragma once

#include "host/vpmu/cpu.h"
#include "host/vpmu/model/predictor.h"

enum {
    NO_INSTRUCTION = -1,
};

/*
 * Not part of the model: how a line of the L1 data cache was last reached. While the TLB's entry
 * and the claim hold, the same linear line is sure to hit in both, and needs no physical address.
 */
struct known_line {
    u64 line; /* linear; all ones after a flush of the TLBs */
    u64 tlb_tag;
    const u32 *state; /* this and the next two are a struct claim, without its padding */
    u32 state_left;
    bool covers_stores;
    u8 tlb_set, tlb_way;
};

/* The last instruction that touched memory. It is counted already, but may yet fail to retire. */
struct accessor {
    u64 last_line;
    int index; /* in its block, or NO_INSTRUCTION */
    u8 kinds;
    u8 source;       /* of its first access */
    bool is_counted; /* a rep instruction is not, until it retires */
};

/* How many lookups of one kind ended each way. Those that took a short cut are left out. */
struct outcomes {
    u64 sources[DATA_SOURCE_END];
    u64 translations[TLB_RESULT_END];
};

struct model {
    struct cpu *cpu;
    struct private_caches *caches;
    struct accessor accessor;

    /* Most events are added up from these, when a counter asks. */
    struct outcomes of_fetches, of_loads, of_stores;
    u64 loads[DATA_SOURCE_END]; /* instructions, by the source of their first access */
    u64 repeated_loads, stores;
    /* By flow, by whether it was taken, and by whether it was mispredicted. */
    u64 branches[FLOW_SOFTWARE_INTERRUPT][2][2];

    u64 recent_code[L1_SETS]; /* the linear line last fetched in each set, which is sure to hit */
    struct tlbs tlbs;
    struct predictor predictor;
    struct known_line known_lines[L1_SETS][MOST_WAYS];
    u8 line_ways[WAY_GUESSES]; /* by the low bits of a linear line: a guess */

    /* These are kept unless the CPU `only_counts`. */
    u64 retired_at; /* the cycle at which the last run did */
    unsigned access_count;
    struct access accesses[LONGEST_BLOCK]; /* of instructions that have yet to retire */
};

/* Ends the accesses of a run. Gives how many of the model's `accesses` belong to it. */
unsigned data_retire(struct cpu *cpu, const struct run *run);

static inline void model_wait_for(struct cpu *cpu, struct outcomes *outcomes,
                                  const struct lookup *lookup)
{
    outcomes->sources[lookup->source]++;
    outcomes->translations[lookup->translation.result]++;
    cpu->events[EVENT_CYCLES] += lookup_latency(lookup);
}
