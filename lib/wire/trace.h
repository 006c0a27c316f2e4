/*
 * The messages that describe a run. Times are TSC values. Only the times order them against
 * samples: a sample can arrive before the mapping that explains it. On a one-way link, all but
 * samples, stack dumps and panics are sent more than once, unchanged but for totals.
 */
#pragma once

#include "lib/wire/message.h"

#define MAX_CPUS   256
#define MAX_EVENTS 64

/* Also the first thread's. Threads and processes draw from one series, and no id comes twice. */
#define FIRST_PROCESS_ID 1000

#define KERNEL_HALF_START 0xffff800000000000

enum call_graph {
    CALL_GRAPH_AUTO,
    CALL_GRAPH_FP,
    CALL_GRAPH_CFI,
    CALL_GRAPH_NONE,
};

struct run_message {
    u64 tsc_hz;
    u64 start_time;
    u64 wall_time; /* ns since 1970 at start_time */
    u64 cpu_count; /* the program's */
    u64 has_service_cpu;
    u64 node_count;
    u64 memory_size;
    u64 free_memory; /* before the job arrived; equal from job to job unless pages leak */
    u64 x2apic;
    u64 call_graph;       /* enum call_graph */
    u64 user_stacks_only; /* -U */
    u64 lossless;
    u64 seed;
    struct bytes kernel_build_id;
    struct bytes command; /* each word ends in a NUL; cut where it is long */
    struct bytes directory;
    u64 swept_memory; /* what the job before had not freed when it was over */
    u64 sends_jit_data;
    u64 deterministic;
    u64 clear_environment;
};
MESSAGE(run, MSG_RUN, tsc_hz, start_time, wall_time, cpu_count, has_service_cpu, node_count,
        memory_size, free_memory, x2apic, call_graph, user_stacks_only, lossless, seed,
        kernel_build_id, command, directory, swept_memory, sends_jit_data, deterministic,
        clear_environment);

/* One for each of the program's CPUs. */
struct cpu_message {
    u64 cpu;
    u64 apic_id;
    u64 node;
    struct bytes cpuid; /* struct cpuid_leaf[], as in lib/cpuid.h */
};
MESSAGE(cpu, MSG_CPU, cpu, apic_id, node, cpuid);

enum event_kind {
    EVENT_TIMER,
    EVENT_COUNTER,
    EVENT_IBS_OP,
    EVENT_IBS_FETCH,
    EVENT_PROBE,    /* not a sample of anything: each hit is recorded */
    EVENT_SOFTWARE, /* these three: lib/wire/waits.h */
    EVENT_OFF_CPU,
    EVENT_WAKE_UP,
    EVENT_KIND_COUNT,
};

/* A source of samples. */
struct event_message {
    u64 event;           /* below MAX_EVENTS; what its samples carry */
    u64 kind;            /* enum event_kind */
    u64 frequency;       /* as asked for, or 0 */
    u64 period;          /* as asked for, or 0 */
    struct bytes name;   /* as perf would print it */
    struct bytes source; /* what interrupts, such as "HPET NMI" */
    u64 precision;       /* enum precision, as reached; a counter that has any uses PEBS */
    u64 has_accesses;    /* a counter's samples are of loads or stores */
    u64 group;           /* the same for all events of a sampled group, and 0 for any other */
    u64 generic, rings;  /* as in the request, for one of a group */
};
MESSAGE(event, MSG_EVENT, event, kind, frequency, period, name, source, precision, has_accesses,
        group, generic, rings);

enum thread_change {
    THREAD_STARTED,
    THREAD_RENAMED,
    THREAD_EXITED,
    THREAD_EXECED, /* from now on it has another name, stack and space */
};

struct thread_message {
    u64 time;
    u64 thread;
    u64 change;        /* enum thread_change */
    u64 stack_pointer; /* its first */
    struct bytes name;
    u64 process; /* 0 from a kernel that has only the first */
    u64 space;
};
MESSAGE(thread, MSG_THREAD, time, thread, change, stack_pointer, name, process, space);

/*
 * Address spaces are numbered from 0, and no number comes twice. One is empty at first, unless this
 * says that it began as a copy of another as that was at `time`. Processes can share one.
 */
struct space_message {
    u64 time;
    u64 space;
    u64 original;
};
MESSAGE(space, MSG_SPACE, time, space, original);

enum process_event {
    PROCESS_FORKED,    /* it has its parent's command */
    PROCESS_EXECED,    /* the first process begins with this, and has no parent */
    PROCESS_EXITED,    /* code: its status */
    PROCESS_SIGNALLED, /* code: the signal */
};

/* The first process ends with MSG_EXIT instead, and so does any other that was still running. */
struct process_message {
    u64 time;
    u64 process;
    u64 parent; /* at its birth; 0 for none */
    u64 change; /* enum process_event */
    u64 code;
    struct bytes command; /* of an exec, as in the run */

    /* Of a signal, as in MSG_EXIT. */
    u64 thread, fault_address, stack_end;
    struct bytes stack, reason;
};
MESSAGE(process, MSG_PROCESS, time, process, parent, change, code, command, thread, fault_address,
        stack_end, stack, reason);

enum mapping_kind {
    MAPPING_NONE, /* unmapped */
    MAPPING_FILE,
    MAPPING_ANONYMOUS,
    MAPPING_STACK,
    MAPPING_HEAP,
    MAPPING_VDSO, /* build/vdso.so of the kernel named in the run */
};

#define MAPPING_READ    1
#define MAPPING_WRITE   2
#define MAPPING_EXECUTE 4

/*
 * From `time` on, this replaces whatever the range held. Ranges that neither are nor were
 * executable are sent only if the job asks for data mappings.
 */
struct mapping_message {
    u64 time;
    u64 thread;
    u64 start;
    u64 size;
    u64 offset; /* in the file */
    u64 kind;   /* enum mapping_kind */
    u64 access; /* MAPPING_READ, _WRITE and _EXECUTE */
    struct bytes path;
    struct bytes hash; /* of the file's content; empty if the program wrote it */
    u64 space;
};
MESSAGE(mapping, MSG_MAPPING, time, thread, start, size, offset, kind, access, path, hash, space);

/*
 * An event's samples so far, over all CPUs; the one with the highest sequence number holds.
 * taken = sent + filtered + lost. What was sent and did not arrive was lost on the link.
 */
struct totals_message {
    u64 time;
    u64 event;
    u64 taken;
    u64 sent;
    u64 filtered;
    u64 lost; /* to a full ring */
};
MESSAGE(totals, MSG_TOTALS, time, event, taken, sent, filtered, lost);

enum note_kind {
    NOTE_UNSUPPORTED_SYSCALL, /* text: its name; value: how many calls */
    NOTE_WARNING,             /* text: a sentence for the summary */
    NOTE_STATISTIC,           /* text: a JSON key, such as "nmis_unclaimed"; value: its value */
};

struct note_message {
    u64 kind; /* enum note_kind */
    u64 value;
    struct bytes text;
};
MESSAGE(note, MSG_NOTE, kind, value, text);

enum stack_dump_state {
    DUMP_RUNNING,
    DUMP_RUNNABLE,
    DUMP_BLOCKED,
    DUMP_IDLE_CPU,   /* no thread */
    DUMP_SILENT_CPU, /* it did not answer the NMI */
};

/* Where one thread or CPU is. The messages of one stack dump have the same time. */
struct stack_dump_message {
    u64 time;
    u64 state; /* enum stack_dump_state */
    u64 cpu;
    u64 thread;
    u64 kernel_depth;
    u64 stack_end;      /* enum stack_end */
    struct bytes stack; /* u64[], unaligned, ordered as in a sample */
};
MESSAGE(stack_dump, MSG_STACK_DUMP, time, state, cpu, thread, kernel_depth, stack_end, stack);

enum exit_cause {
    CAUSE_EXITED,     /* code: its status */
    CAUSE_SIGNALLED,  /* code: the signal */
    CAUSE_TIMED_OUT,  /* by the job's timeout, or CONTROL_TIME_OUT */
    CAUSE_STOPPED,    /* by CONTROL_STOP; code: the signal that the host was given */
    CAUSE_REFUSED,    /* this machine cannot do the job */
    CAUSE_CANNOT_RUN, /* the file is no program that we can load */
    CAUSE_NOT_FOUND,
};

struct exit_message {
    u64 time;
    u64 cause; /* enum exit_cause */
    u64 code;
    u64 thread;
    u64 fault_address;
    u64 stack_end;       /* enum stack_end */
    struct bytes stack;  /* u64[], unaligned: the user stack that took the signal */
    struct bytes reason; /* a phrase, such as "stack overflow", or why the job was refused */
};
MESSAGE(exit, MSG_EXIT, time, cause, code, thread, fault_address, stack_end, stack, reason);

/* The last message of a kernel that broke. */
struct panic_message {
    u64 cpu;
    struct bytes reason;
    struct bytes registers; /* lines of text */
    struct bytes stack;     /* u64[], unaligned */
};
MESSAGE(panic, MSG_PANIC, cpu, reason, registers, stack);

/* The last message of a run; on a one-way link, its last few. */
struct end_message {
    u64 time;
};
MESSAGE(end, MSG_END, time);
