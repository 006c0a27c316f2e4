/* Facts of a run in words, the same in the summary, in `info` and in every report. */
#pragma once

#include "host/trace/accounts.h"

/* By enum call_graph, with NULL after them; and by enum pmu_kind. */
extern const char *const call_graph_names[], *const pmu_kind_names[];

/* As --call-graph was given. */
const char *call_graph_name(const struct trace *trace);

/* The trace owns each of these. */

/* "cpu-clock at 999 Hz by HPET NMI" */
const char *phrase_for_event(struct trace *trace, const struct trace_event *event);

/* "12 taken = 10 delivered + 0 filtered + 2 lost (2 to a full buffer)" */
const char *phrase_for_account(struct trace *trace, const struct account *account);

/* "99.5% whole (5 cut at the depth limit)" */
const char *phrase_for_stacks(struct trace *trace, const struct stack_tally *tally);

/* "SIGSEGV" */
const char *signal_name(struct trace *trace, u64 number);

/* "exited with status 0", "was killed by SIGSEGV (stack overflow)" */
const char *phrase_for_exit(struct trace *trace);

/* The same for any process's end. */
const char *phrase_for_end(struct trace *trace, const struct exit_message *exit);

/* Why the trace is incomplete; NULL if it is not. */
const char *phrase_for_incomplete(struct trace *trace);

/* The processor's own name for itself, or "". */
const char *phrase_for_processor(struct trace *trace);

/* From the program's start to its end, or to the last thing that arrived. */
u64 run_duration_ns(const struct trace *trace);

typedef ARRAY(const char *) sentences;

/* Unsupported syscalls, refused files, the kernel's warnings and violations. */
void list_problems(struct trace *trace, sentences *problems);

/* The files whose code was needed so far and could not be named. */
void list_missing_symbols(struct trace *trace, sentences *problems);
