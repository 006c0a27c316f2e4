/*
 * The names of Python frames. Each source file is an object of kind OBJECT_SCRIPT, with made-up
 * addresses that no process has: a range for each function, and in it one for each line.
 */
#pragma once

#include "host/trace/stack.h"
#include "lib/wire/python.h"

struct python_interpreter {
    u64 version;
    bool is_read;
    struct content_hash hash;
};

/* A zeroed one is empty. */
struct python_names {
    ARRAY(struct python_interpreter) interpreters;
    bool hides_native; /* --no-native: the caller sets it */

    u64 file_count;
    struct map codes, symbols, places;
};

/* Each is false if its message is malformed. */
bool python_take_interpreter(struct trace *trace, const struct frame *frame);
bool python_take_code(struct trace *trace, const struct frame *frame);

/* For a word that is_python_frame(). */
NEVER_NULL const struct place *python_place(struct trace *trace, u64 frame);

/* Gives a named stack's Python frames their addresses, and leaves out what is not to be shown. */
void python_finish_stack(struct trace *trace, struct stack *stack, struct stack_storage *storage);

void python_names_release(struct python_names *names);
