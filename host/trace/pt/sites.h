/* What is known of an address in the traced code, from a cache: a trace keeps to few of them. */
#pragma once

#include "host/trace/pt/code.h"

/* The few places that tell where a later jump or return will land, when they are called. */
enum site_role {
    ROLE_NONE,
    ROLE_SETJMP,
    ROLE_RESUME_UNWINDING,
    ROLE_RETPOLINE,      /* one that is inlined: it calls its tail */
    ROLE_RETPOLINE_TAIL, /* drops or replaces the return address, and returns */
};

struct site {
    u64 address;
    const struct code_image *image; /* for a file's code, only its `files` */
    const struct code_range *range; /* NULL where there is no code */
    const struct function *function;
    u64 function_start, function_end; /* equal where there is no symbol */
    const struct place *place;        /* see site_place() */
    enum site_role role;
};

#define SITE_CACHE_BITS 15

struct sites {
    struct trace *trace;
    const struct code_image *image; /* the one in force */
    struct site cache[1 << SITE_CACHE_BITS];
};

void site_fill(struct sites *sites, struct site *site, u64 address);

/* Valid until the next call. */
static inline struct site *site_at(struct sites *sites, u64 address)
{
    struct site *site = &sites->cache[mix_bits(address) & (BIT(SITE_CACHE_BITS) - 1)];

    if (unlikely(site->address != address ||
                 (site->image != sites->image->files && site->image != sites->image)))
        site_fill(sites, site, address);
    return site;
}

static inline bool site_has_symbol(const struct site *site)
{
    return site->function_start != site->function_end;
}

static inline bool site_is_entry(const struct site *site)
{
    return site->address == site->function_start && site_has_symbol(site);
}

/* The address of the next instruction. */
static inline u64 site_end(const struct site *site)
{
    return site->address + code_instruction_size(site->range, site->address);
}

NEVER_NULL const struct place *site_place(struct sites *sites, struct site *site);

/* Whether the code there calls rt_sigreturn, as that to which a signal handler returns does. */
bool site_ends_signal(const struct site *site);
