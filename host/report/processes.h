/* A run's processes in words, and as a tree. The trace owns the text. */
#pragma once

#include "host/report/phrases.h"
#include "host/report/screen.h"

struct process_row {
    struct trace_process *process;
    size_t depth;
};

typedef ARRAY(struct process_row) process_rows;

/* Each process before its children, and those in order of birth. The caller frees the items. */
process_rows process_tree(const struct trace *trace);

/* It was still running when the first one ended, and so was killed. */
bool process_outlived_first(const struct trace *trace, const struct trace_process *process);

/* Other than the first, and by a fault or an abort. The caller frees the items. */
process_list processes_that_crashed(const struct trace *trace);

/* "12, of which 1 crashed and 2 outlived the first" */
const char *phrase_for_processes(struct trace *trace);

/* "exited with status 0", "was killed with the first" */
const char *phrase_for_process_end(struct trace *trace, const struct trace_process *process);

/* Each command that it ran: "env gzip -9 -> gzip -9" */
const char *phrase_for_commands(struct trace *trace, struct trace_process *process);

/* "process 1002 (gzip) was killed by SIGSEGV" */
const char *phrase_for_crash(struct trace *trace, const struct trace_process *process);

/* A sentence that names those which outlived the first; NULL if none did. */
const char *phrase_for_survivors(struct trace *trace);

/* Nothing for a run of one process that ran one command. */
void print_process_tree(const struct screen *screen, struct trace *trace);

void print_crashed_children(FILE *out, struct trace *trace);
