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
    u64 last_line;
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

/* Call before the CPU's `is_modelled` turns true. */
void model_resume(struct cpu *cpu);

/* A qemu_access_callback whose data is the instruction. */
void model_on_access(unsigned cpu_index, u32 info, u64 address, void *instruction);

/* Adds the run's stalls and events, and shows it to IBS and PEBS. */
void model_retire(struct cpu *cpu, const struct run *run);

/* These two may be called whether or not the model runs. */
void model_forget_accesses(struct cpu *cpu);
void model_flush_tlbs(struct cpu *cpu);

static inline unsigned lookup_latency(const struct lookup *lookup)
{
    return tlb_latency(lookup->translation.result) + memory_latency(lookup->source);
}
