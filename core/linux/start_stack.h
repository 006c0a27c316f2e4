/* The first thread's stack: arguments, environment and the auxiliary vector. */
#pragma once

#include "core/linux/strings.h"
#include "core/space/space.h"

struct start_facts {
    const char *path;
    const struct string_block *arguments, *environment;
    u64 entry, headers, header_count;
    u64 interpreter_base, vdso;
    bool executable_stack;
};

/* Returns the stack pointer, or 0 if there is no memory. */
u64 start_stack_build(struct space *space, const struct start_facts *facts);

/* Follows a raised RLIMIT_STACK. */
void start_stack_grow(struct space *space, u64 size);
