/* The moments at which a run was stopped and looked at: a stack dump, a crash, a panic. */
#pragma once

#include <stdio.h>

#include "host/trace/trace.h"

/* One frame a line, with inlined ones; long runs of one frame, and very deep stacks, are folded. */
void print_stack(FILE *out, const struct stack *stack);

void print_stack_dump(FILE *out, struct trace *trace, const struct stack_dump_message *dump);

/* The thread, the address and the stack; nothing unless a signal killed the process. */
void print_crash(FILE *out, struct trace *trace, const struct exit_message *exit);

void print_panic(FILE *out, struct trace *trace);

/* By a SIGILL from the processor, and not at a trap that the compiler planted. */
bool died_of_missing_instruction(struct trace *trace, const struct exit_message *exit);
