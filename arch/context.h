/* Switching between kernel stacks. */
#pragma once

#include "lib/types.h"

/* What a stack that is not running has on top. */
struct context {
    u64 r15, r14, r13, r12, rbx, rbp;
    void (*resume)(void);
};

/* Saves the caller in `*from` and resumes `to`. Returns when something switches back. */
void context_switch(struct context **from, struct context *to);

/* A context that calls `start`, which never returns. `top` is a multiple of 16. */
static inline struct context *context_create(void *top, void (*start)(void))
{
    u64 *return_address = (u64 *)top - 1;
    struct context *context = (struct context *)return_address - 1;

    *return_address = 0;
    *context = (struct context){.resume = start};
    return context;
}
