/* The machine's CPUs and their parts in a run. */
#pragma once

#include "arch/spinlock.h"
#include "arch/trap.h"
#include "core/base/failure.h"
#include "lib/boot_info.h"
#include "lib/wire/trace.h"

struct thread;
struct cpu_capture;
struct memory_policy;
struct space;
struct cpu;

#define MAX_NMI_SOURCES 6

/* Serves one source of NMIs. Every one is asked on every NMI; true if it had something. */
typedef bool nmi_source(struct cpu *cpu, const struct trap_frame *frame);

enum nmi_request {
    NMI_REQUEST_NONE,
    NMI_REQUEST_STACK_DUMP,
    NMI_REQUEST_HALT,
};

struct cpu {
    struct processor processor;
    struct cpuid_table cpuid;
    u32 apic_id;
    u16 place; /* in the MADT */
    u8 node;
    bool online;
    bool attention;   /* there is work to do before the program goes on */
    bool has_chores;  /* the same, as this CPU itself has found */
    bool called;      /* by cpus_call() */
    u64 interrupt_at; /* what the APIC timer is set to; 0 if that is unknown */
    enum nmi_request nmi_request;
    nmi_source *nmi_sources[MAX_NMI_SOURCES + 1]; /* up to the first NULL */
    u64 unclaimed_nmis;
    struct failure failure; /* its latest */

    /* While it is one of a job's CPUs. */
    bool runs_program;
    u16 index;                          /* the number by which the program and the trace know it */
    struct thread *thread;              /* NULL while idle */
    struct space *space;                /* whose tables are loaded; NULL before the first thread */
    u64 tlb_generation;                 /* of that space, as of the last flush here */
    const struct memory_policy *policy; /* the thread's */
    struct cpu_capture *capture;
    u64 interrupts; /* maskable ones taken */
    u64 page_faults;
};

struct cpu_set {
    u64 words[MAX_CPUS / 64];
};

/* Every CPU that started, in MADT order. */
extern struct cpu *all_cpus[MAX_CPUS];
extern size_t all_cpu_count;

/* Talks to the host. On a machine with one CPU it also runs the program. */
extern struct cpu *service_cpu;

/* The running job's, by index. */
extern struct cpu *program_cpus[MAX_CPUS];
extern size_t program_cpu_count;

/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared */
#define for_each_program_cpu(name)                                                                 \
    for (struct cpu **name##_at = program_cpus, *name;                                             \
         name##_at < program_cpus + program_cpu_count && (name = *name##_at); name##_at++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Whether they are SMT threads of one core. */
static inline bool cpus_share_core(const struct cpu *one, const struct cpu *other)
{
    return one->apic_id >> cpu_features.smt_shift == other->apic_id >> cpu_features.smt_shift;
}

/* Not in the NMI handler, which is given its CPU. */
static inline struct cpu *this_cpu(void)
{
    return container_of(this_processor(), struct cpu, processor);
}

/* Has the running thread take the long way back to the program: see core/run/traps.c. */
static inline void cpu_note_chores(struct cpu *cpu)
{
    cpu->has_chores = true;
}

static inline bool cpu_set_has(const struct cpu_set *set, size_t index)
{
    return set->words[index / 64] & BIT(index % 64);
}

static inline void cpu_set_add(struct cpu_set *set, size_t index)
{
    set->words[index / 64] |= BIT(index % 64);
}

void cpu_add_nmi_source(struct cpu *cpu, nmi_source *source);
void cpu_remove_nmi_sources(struct cpu *cpu);

/* Has this CPU interrupted at about `time`, in place of any earlier request. */
void cpu_interrupt_at(u64 time);

/* Gives the program `count` CPUs, or those at the places in `list`. */
const struct failure *cpus_assign(size_t count, struct bytes list);
void cpus_release(void);

/* Sets the CPU's attention flag and interrupts it. Safe in the NMI handler. */
void cpu_alert(struct cpu *cpu);

/* Asks the service loop for a round now rather than within the millisecond. */
void service_wake(void);

/*
 * Runs `function` on those of the program's CPUs that are in `set`, at once, and waits for them.
 * The caller holds the kernel lock, on their behalf too.
 */
void cpus_call(const struct cpu_set *set, void (*function)(struct cpu *cpu));

/* The same on one CPU, which need not be the program's. */
void cpu_call(struct cpu *cpu, void (*function)(struct cpu *cpu));

/* The same on all of the program's CPUs, but on one after another. */
void cpus_call_in_turn(void (*function)(struct cpu *cpu));

/* The same for a step that can fail, up to the first CPU on which it does. */
const struct failure *cpus_try_in_turn(const struct failure *(*step)(struct cpu *cpu));

/* Runs a call that waits for this CPU. Any long wait with interrupts off must do so. */
void cpu_answer_call(struct cpu *cpu);
