/* What `record` and `pull` tell the user about a run. It all goes to stderr. */
#pragma once

#include "host/trace/trace.h"

/*
 * The samples and what became of them, then all that went wrong: a refusal, a crash, a panic,
 * unsupported syscalls, refused files, warnings and violations. `trace` is from trace_open().
 */
void summary_print(struct trace *trace);

/* Only what went wrong, for a command that prints its own results. The trace may be a live one. */
void summary_print_problems(struct trace *trace);

/* Warns if the trace is incomplete, and of the files whose symbols were needed and missing. */
void summary_warn_of_gaps(struct trace *trace);

/* Which files had no debug information at the recording, or some that could not be read. */
void summary_explain_names(struct trace *trace);

/* The caveats and the empty captures, for output that has no place for them (caveats.h). */
void summary_qualify_figures(struct trace *trace);

/* Where one thread or CPU is. A live trace must have been fed the frames before this one. */
void summary_print_stack_dump(struct trace *trace, const struct stack_dump_message *dump);

/* The status that the command leaves with: EXIT_FAILED after a panic, or where no exit arrived. */
int exit_status_of_trace(const struct trace *trace);

/* The same for one process's end. */
int exit_status_of(const struct exit_message *exit);
