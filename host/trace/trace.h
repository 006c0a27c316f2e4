/*
 * A run as the host knows it: everything but the samples, which stay in the file and are read
 * again for each use (samples.h). It is built one frame at a time, from a file or from a live link.
 * Frames may repeat, be missing, or hold nonsense. All text here is safe to print (util/text.h).
 */
#pragma once

#include "host/trace/file.h"
#include "host/trace/jit/names.h"
#include "host/trace/missing_names.h"
#include "host/trace/processes.h"
#include "host/trace/python/names.h"
#include "host/trace/sequence.h"
#include "host/trace/stack.h"
#include "host/trace/threads.h"
#include "lib/ibs/caps.h"
#include "lib/pmu/models.h"
#include "lib/wire/annotation.h"
#include "lib/wire/branches.h"
#include "lib/wire/pt.h"
#include "lib/wire/trace.h"

#define MESSAGE_TYPE_COUNT 128

struct trace_cpu {
    u64 node;
    struct cpuid_table cpuid;
    struct ibs_caps ibs;
    enum pebs_design pebs;
};

struct trace_event {
    bool present; /* described, counted or sampled */
    u8 id;
    enum event_kind kind;
    u64 frequency, period;
    u8 precision; /* as in its message */
    bool has_accesses;
    u64 ipc_group; /* shared by the cycles and instructions that one group reads; else 0 */
    bool counts_cycles;
    const char *name, *source;
    u64 delivered;
    struct totals_message totals; /* the kernel's latest; see accounts.h */
    u32 totals_sequence;
};

struct trace_note {
    enum note_kind kind;
    u64 value;
    const char *text;
};

struct trace_served {
    enum served_how how;
    u64 size;
    const char *path;
    struct bytes raw_path;
};

struct trace_sample;
typedef void sample_visitor(void *context, const struct trace_sample *sample);
typedef void frame_visitor(void *context, const struct frame *frame);

/* Read these members freely. The bytes in its messages belong to the trace. */
struct trace {
    const char *path; /* NULL for one that is fed live */
    u8 format_version;
    u32 run_id;
    bool has_run, has_exit, has_panic, has_end;
    bool sealed; /* the host finished the file: see embed.h */
    struct run_message run;
    struct exit_message exit;
    struct panic_message panic;
    struct pt_setup_message pt_setup;         /* zeros without PT */
    struct branch_setup_message branch_setup; /* likewise: see branches.h */
    u64 start_time; /* the program's, or else the run's: every time that is shown counts from it */
    u64 last_time;  /* the latest in any message or sample */

    enum pmu_kind pmu;
    bool counters_stand_still;       /* whatever CPUID says */
    const char *machine, *transport; /* "" where unknown */
    struct trace_cpu *cpus[MAX_CPUS];
    struct trace_event events[MAX_EVENTS];
    ARRAY(struct trace_thread) threads;
    process_list processes;
    bool names_processes; /* false for a kernel that can run only one */
    ARRAY(struct trace_note) notes;
    ARRAY(struct trace_served) served;
    ARRAY(const char *) violations;
    ARRAY(struct stack_dump_message) stack_dumps;
    ARRAY(struct missing_names_message) missing_names;
    struct spaces spaces;
    struct objects *objects;
    struct jit_names jit;
    struct python_names python;

    struct sequence sequence;
    u64 frames_of_type[MESSAGE_TYPE_COUNT];
    u64 frames_malformed;
    u64 sample_bytes; /* framing included */

    u64 chosen_snapshot; /* if set, passes over the PT see no other */

    /* If set, trace_feed() hands over each sample, named by the mappings known by then. */
    sample_visitor *on_sample;
    void *on_sample_context;

    /* The reader's own. */
    int descriptor;
    trace_blocks blocks;
    struct pt_index *pt_index; /* NULL without PT, and for a file that was followed */
    u64 latest_sample, sample_disorder;
    struct sample_decoder *decoder;
    struct place_cache *place_cache;
    struct path_counts *counts; /* see counts/kept.h */
    struct map thread_indexes, processes_by_id, note_indexes, messages_seen, jit_files;
    struct pool pool;
};

/* Reads a file, or stdin for "-". Fails with a message if it is no trace. */
NEVER_NULL struct trace *trace_open(const char *path);

/* The same over a descriptor from file.h, which it takes over. The second is for follow.h. */
NEVER_NULL struct trace *trace_read(const char *path, int descriptor);
NEVER_NULL struct trace *trace_unread(const char *path, int descriptor);

/* An empty trace, for trace_feed(). */
NEVER_NULL struct trace *trace_new(void);

/* Takes any frame. False if it repeats an earlier one or belongs to another run. */
bool trace_feed(struct trace *trace, const struct frame *frame);

void trace_close(struct trace *trace);

/* Reads the file again and visits each frame of the run once, whatever its type. */
void trace_each_frame(struct trace *trace, frame_visitor *visit, void *context);

/* The end of the run arrived, and no frame is missing from the run or from the file. */
bool trace_is_complete(const struct trace *trace);

/* The kernel refused the job or could not load its program, so nothing ran. */
bool trace_was_refused(const struct trace *trace);

/* Another's if this one's description is missing; NULL if all are. */
const struct trace_cpu *trace_cpu_or_another(const struct trace *trace, u16 cpu);

/* What the kernel reported under this key; NULL if it did not. */
const struct trace_note *trace_statistic(const struct trace *trace, const char *key);

/* The processor was QEMU's emulation, with or without the virtual PMU. */
bool trace_is_emulated(const struct trace *trace);

/* When the program started, in ns since 1970; 0 where unknown. */
u64 trace_wall_time(const struct trace *trace);

/* A TSC value as ns since the program started; and a span of TSC ticks as ns. */
u64 trace_ns(const struct trace *trace, u64 time);
u64 trace_ticks_to_ns(const struct trace *trace, u64 ticks);

/* It is from `record --exact`: it has counts in the place of its PT packets. */
static inline bool trace_has_counts(const struct trace *trace)
{
    return trace->frames_of_type[MSG_PATH_COUNTS];
}

static inline bool trace_has_several_processes(const struct trace *trace)
{
    return trace->processes.count > 1;
}

/* The command line, quoted for a shell. The trace owns it. */
const char *trace_command(struct trace *trace);

/* The same for any words, each with a NUL after it. */
const char *trace_quote_command(struct trace *trace, struct bytes words);
