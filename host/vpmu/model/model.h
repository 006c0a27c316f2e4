/*
 * An in-order core that takes one cycle an instruction and waits out every miss. It runs only while
 * a counter or IBS needs more than instructions and branches.
 */
#pragma once

#include "host/vpmu/instruction.h"
#include "host/vpmu/model/memory.h"
#include "host/vpmu/model/tlb.h"

struct cpu;

enum {
    LONGEST_BLOCK = 512 /* in instructions */
};

/* One trip through the TLBs and caches. */
struct lookup {
    u64 linear;
    struct translation translation;
    enum data_source source;
};

/* What one instruction did to memory. */
struct access {
    struct lookup first;
    struct lookup later_store; /* where it `stores_later`, having begun with a load */
    bool stores_later;
    u32 stall;      /* for all its accesses */
    u16 index;      /* the instruction's, in its block */
    u8 size;        /* of the first */
    u8 first_kinds; /* the access_kinds at the first address */
    u8 kinds;
};

/* A run with all that the model has learnt about it. */
struct modelled_run {
    const struct run *run;
    const struct access *accesses; /* in order */
    unsigned access_count;
    u64 cycles;
    bool mispredicted;
};

/* Call after each change of settings that leaves the model on, before `is_modelled` turns true. */
void model_adopt_settings(struct cpu *cpu);

/* Its data is the instruction. */
qemu_access_callback *model_access_callback(const struct instruction *instruction);

/* Adds the run's stalls and events, and shows it to IBS and PEBS. */
void model_retire(struct cpu *cpu, const struct run *run);

/*
 * The same in two steps, for the whole of a plain block on a CPU that `only_counts`. If
 * model_fetch_again() gives true, as it does for hot code, it has done model_fetch()'s work.
 */
void model_fetch(struct cpu *cpu, u64 start, u64 end);
bool model_fetch_again(struct cpu *cpu, u64 start, u64 end);
void model_end_block(struct cpu *cpu, enum flow flow, u64 end, u64 next);

/* These may be called whether or not the model runs. The first brings its events up to date. */
void model_catch_up(struct cpu *cpu);
void model_forget_accesses(struct cpu *cpu);
void model_flush_tlbs(struct cpu *cpu);

static inline unsigned lookup_latency(const struct lookup *lookup)
{
    return tlb_latency(lookup->translation.result) + memory_latency(lookup->source);
}
