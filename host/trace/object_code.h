/*
 * An object's code, instruction by instruction. It comes from the trace; for one that was made
 * without it, from the file on this machine, if that is still the one that ran.
 */
#pragma once

#include "host/trace/object.h"

/* From `address` to the end of what is at hand; empty if nothing is. */
struct bytes object_code_at(struct object *object, u64 address);

/* The function that holds `address`; or else, with no name, the one instruction there. */
struct symbol object_range_around(struct object *object, u64 address);

/* The start of the instruction that has a byte at `address`, going by its function's start. */
u64 object_instruction_around(struct object *object, u64 address);

/* The function or variable that an instruction refers to; or NULL. */
const struct symbol *object_symbol_at(struct object *object, u64 address);

/*
 * Like a place's frames, for any instruction of a function in a stack or in PT. It fills at least
 * one line. The text is safe to print, and equal strings are equal pointers.
 */
size_t object_lines_at(struct object *object, u64 address,
                       struct source_line lines[MAX_INLINE_DEPTH]);

/* What is known of the source file that the lines at `address` call `name`. False if nothing. */
bool object_source_file(struct object *object, u64 address, const char *name,
                        struct source_file *source);

/* The trace is from before traces held code and inlined frames, and the file is gone or changed. */
bool object_lacks_listing(struct object *object);
