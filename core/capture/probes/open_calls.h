/* The probed calls of one thread whose return is awaited. All of it needs the kernel lock. */
#pragma once

#include "core/capture/probes/sites.h"

#define RETURN_BREAKPOINT SITE_BREAKPOINTS

/* A return is seen by a breakpoint on the return address, and told from others there by rsp. */
struct open_call {
    u64 return_address, rsp_after;
    union {
        struct {
            u64 values[PROBE_VALUE_COUNT];
            u64 function, timed_since; /* for PROBE_SLOW_RETURN: an address, the program's clock */
        };
        struct { /* in a job with regions: see regions.c */
            struct region *region;
            u64 height;
        };
    };
};

/* Outermost first. NULL is an empty list, and heap_free() releases one. */
struct open_calls {
    size_t count, capacity;
    struct span *spans; /* see regions.c */
    struct open_call calls[];
};

static inline struct open_call *open_calls_innermost(struct open_calls *open)
{
    return open && open->count ? &open->calls[open->count - 1] : NULL;
}

/* The list moves. False if there is no memory. */
bool open_calls_grow(struct open_calls **open);

/* A new innermost call, for the caller to fill in. NULL if there is no memory. */
static inline struct open_call *open_calls_push(struct open_calls **open)
{
    if (unlikely(!*open || (*open)->count == (*open)->capacity) && !open_calls_grow(open))
        return NULL;
    return &(*open)->calls[(*open)->count++];
}

/* Sets this CPU's last breakpoint on the return of the innermost. */
static inline void open_calls_watch(struct open_calls *open)
{
    const struct open_call *call = open_calls_innermost(open);

    breakpoint_set(RETURN_BREAKPOINT, call ? call->return_address : 0);
}

/* Whether one of them returns to `rip`, with a stack pointer no higher than `rsp`. */
bool open_calls_end_at(const struct open_calls *open, u64 rip, u64 rsp);

/* Times the calls of that function from `now` on. */
void open_calls_restart(struct open_calls *open, u64 function, u64 now);
