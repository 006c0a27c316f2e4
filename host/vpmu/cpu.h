/* One guest CPU's share of the PMU. Only the thread that runs the CPU touches it. */
#pragma once

#include "host/vpmu/apic.h"
#include "host/vpmu/counters/counters.h"
#include "host/vpmu/ibs/ibs.h"
#include "host/vpmu/instruction_clock.h"
#include "host/vpmu/lbr/lbr.h"
#include "host/vpmu/pebs/pebs.h"
#include "host/vpmu/power/power.h"
#include "host/vpmu/pt/pt.h"
#include "host/vpmu/qemu/guest.h"

struct cpu {
    /* What every block touches comes first. */
    const struct block *block; /* entered and not yet retired, else &no_block */
    u64 start;                 /* its address */
    struct guest_state *guest;
    u64 tally;                           /* of retired blocks that are not yet in `events` */
    u64 tally_limit, traced_tally_limit; /* without and with PT; both 0 when it is closed */
    u64 due;                             /* the cycle at which something needs attention */
    bool is_watched;                     /* by the model or PT's ranges, so that no tally is kept */
    bool is_modelled;                    /* caches, TLBs and the branch predictor run */
    bool only_counts;      /* is modelled, but not for IBS, PEBS or branch records, nor traced */
    bool in_user_mode;     /* the ring that events are being charged to */
    u64 events[EVENT_END]; /* totals that only ever grow; the cycles are this CPU's clock */

    struct run abandoned; /* the instruction at which a block was cut short, if any */
    struct qemu_cpu *qemu_cpu;
    unsigned index;
    u64 next_review; /* of whether memory accesses still need callbacks */

    struct model *model; /* NULL until first needed */
    struct counters counters;
    struct apic apic;
    struct pebs pebs;
    struct pt pt;
    struct ibs ibs;
    struct lbr lbr;
    struct power power;
    struct instruction_clock instruction_clock;
} __attribute__((aligned(2048))); /* so that finding one takes only a shift */

/* Our interrupts are addressed with eight bits, and all ones is everybody. */
enum {
    CPU_LIMIT = 255
};

extern struct cpu cpus[CPU_LIMIT];
extern unsigned cpu_count;
extern const struct block no_block;

/* For the hottest callbacks. Seeing an index, the compiler would keep it and shift it at every use.
 */
static inline struct cpu *cpu_at(unsigned index)
{
    struct cpu *cpu = &cpus[index];

    __asm__("" : "+r"(cpu));
    return cpu;
}

/* Call when QEMU has built its CPUs. */
void cpus_create(unsigned count);
void cpus_reset(void);

/* NULL for NULL. */
struct cpu *cpu_of(const struct qemu_cpu *qemu_cpu);

/* On a hybrid part, even CPUs are. */
bool cpu_is_performance_core(const struct cpu *cpu);
const struct core *cpu_core(const struct cpu *cpu);

/* The register of top-down metrics. */
static inline bool cpu_has_metrics(const struct cpu *cpu)
{
    return cpu_core(cpu)->design & COVES;
}

/* As CPUID's topology leaf numbers them. */
enum topology_level {
    LEVEL_CORE,
    LEVEL_PACKAGE,
};

bool cpus_share(const struct cpu *one, const struct cpu *other, enum topology_level level);

unsigned cpu_physical_width(const struct cpu *cpu);

static inline void cpu_count_retired(struct cpu *cpu, unsigned instructions, unsigned branches)
{
    cpu->events[EVENT_CYCLES] += instructions;
    cpu->events[EVENT_INSTRUCTIONS] += instructions;
    cpu->events[EVENT_BRANCHES] += branches;
}

/* Nothing may look at the events, or change what is due, while a tally is open. */
static inline void cpu_close_tally(struct cpu *cpu)
{
    cpu_count_retired(cpu, (unsigned)field_of(cpu->tally, TALLY_INSTRUCTIONS),
                      (unsigned)field_of(cpu->tally, TALLY_BRANCHES));
    cpu->tally = cpu->tally_limit = cpu->traced_tally_limit = 0;
}

static inline u64 cpu_now(const struct cpu *cpu)
{
    return cpu->events[EVENT_CYCLES];
}

/* Asks for attention at the first block boundary from that cycle on. It may come early too. */
static inline void cpu_wake_at(struct cpu *cpu, u64 cycle)
{
    cpu->due = lesser(cpu->due, cycle);
}
