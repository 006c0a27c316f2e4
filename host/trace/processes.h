/* The processes of a run, and the programs that they ran. */
#pragma once

#include "host/trace/spaces.h"

struct trace;

struct process_exec {
    u64 since;
    const char *command; /* quoted for a shell */
};

struct trace_process {
    u32 id, parent; /* a parent's id is the lower; 0 for none, or if its birth was lost */
    u64 born;
    ARRAY(struct process_exec) execs; /* in order */
    const struct space *last_space;   /* or NULL */

    /* Read these through process_end() and process_command(). */
    bool has_end;
    struct exit_message end;
    const char *command_at_birth;
};

typedef ARRAY(struct trace_process *) process_list;

/* NULL if no message told of it. */
struct trace_process *trace_process(const struct trace *trace, u64 id);

/* The one that the job started. */
NEVER_NULL struct trace_process *trace_first_process(struct trace *trace);

/* Parents before their children. The caller frees the items. */
process_list trace_processes_by_id(const struct trace *trace);

/* NULL if it was still running when the run ended, or if the message was lost. */
const struct exit_message *process_end(const struct trace *trace,
                                       const struct trace_process *process);

/* Of its last exec by `time`, or else its parent's. For a trace that has been read to its end. */
const char *process_command(struct trace *trace, struct trace_process *process, u64 time);

/* The name of the program in a space, such as "gzip". The space may be NULL. */
const char *space_program_name(const struct space *space);

/* The name of the last program that the process ran. */
const char *trace_process_name(const struct trace *trace, u64 id);

/* The name of the program that the thread was running at `time`. */
const char *trace_program_name(const struct trace *trace, u64 thread, u64 time);

/* A fork alone makes no second program, nor does an exec of the same one. */
bool trace_has_several_programs(const struct trace *trace);

/* The first process's first executable, or NULL. */
struct object *trace_program(const struct trace *trace);

/* For feed.c and threads.c. The second is false if the message is malformed. */
NEVER_NULL struct trace_process *process_with_id(struct trace *trace, u32 id);
bool processes_take(struct trace *trace, const struct process_message *message);
void processes_note_mapping(const struct mapping *mapping);
void processes_release(struct trace *trace);
