/*
 * Where probes are mapped, how each is made to trap, and how the thread then gets past it. All of
 * it needs the kernel lock.
 *
 * The sites hit most recently have a debug register on every CPU of their space; the others have an
 * int3. A site whose int3 is hit trades places with the stalest of the first kind, and its
 * instruction then runs where it lies. At no moment can a thread pass a site unseen.
 *
 * A trade interrupts those CPUs. So an allocator that starts with a push or endbr64, as most do,
 * keeps its int3, and the kernel carries that instruction out.
 */
#pragma once

#include "arch/breakpoints.h"
#include "core/capture/probes/prologue.h"
#include "core/space/space.h"
#include "lib/wire/probe.h"

/* The last breakpoint is left for the running thread. */
#define SITE_BREAKPOINTS (BREAKPOINT_COUNT - 1)

/* A place in a file. It becomes a site wherever that is mapped. */
struct probe {
    struct probe *next;
    u64 offset;
    u32 roles; /* a bit each */
    struct region *region;
    u8 hash[HASH_SIZE];
};

struct site {
    struct site *next; /* in its bucket */
    const struct probe *probe;
    u64 address;
    u64 last_hit;
    u8 first_byte; /* as in the file */
    struct prologue prologue;
};

#define SITE_BUCKET_BITS 7

/* A space's. */
struct probe_sites {
    struct site *buckets[1 << SITE_BUCKET_BITS];
    struct site *in_registers[SITE_BREAKPOINTS];
};

static inline struct site **probe_sites_bucket(struct probe_sites *sites, u64 address)
{
    return &sites->buckets[(u32)address * 0x9e3779b1 >> (32 - SITE_BUCKET_BITS)];
}

/* NULL if the message makes no sense, or there is no memory. */
struct probe *probe_sites_want(const struct probe_message *probe);
void probe_sites_release(void);

/* After a change to the mappings in this range. False if there is no memory. */
bool probe_sites_update(struct space *space, u64 start, u64 end);

/* The copy has the original's patched pages, and so its sites. False if there is no memory. */
bool probe_sites_fork(struct space *copy, const struct space *original);
void probe_sites_free(struct space *space);

/* The rest is about the running thread's space. This sets the CPU's debug registers for it. */
void probe_sites_load(struct cpu *cpu);

/* NULL if there is none. */
static inline struct site *probe_site_at(u64 address)
{
    struct probe_sites *sites = this_space()->probe_sites;
    struct site *site = sites ? *probe_sites_bucket(sites, address) : NULL;

    while (site && site->address != address)
        site = site->next;
    return site;
}

/*
 * Once for each #DB and #BP: false if it is the program's own. Otherwise the frame is now as a
 * breakpoint register leaves it, and `site` is NULL if only the thread's own breakpoint is there.
 */
static inline bool probe_sites_claim(struct trap_frame *frame, struct site **site)
{
    bool is_int3 = frame->vector == VECTOR_BREAKPOINT;

    *site = probe_site_at(frame->rip - is_int3);
    if (is_int3 ? !*site : !breakpoint_take_hit(frame->rflags))
        return false;
    frame->rip -= is_int3;
    frame->vector = VECTOR_DEBUG;
    return true;
}

/* Makes it a site with no role, if it lies in a file's code. False if there is no memory. */
bool probe_sites_watch(u64 address);

/* Sees that the site has a register, and so its own first byte. */
void probe_sites_run_in_place(struct site *site);

/* Lets a thread go on from its rip without a second hit. Again, if it was off its CPU since. */
static inline void probe_sites_pass(struct site *site, struct trap_frame *frame)
{
    if (site && site->prologue.length && prologue_perform(site->prologue, frame))
        return;
    frame->rflags |= FLAGS_RESUME;
    if (site)
        probe_sites_run_in_place(site);
}

/* How often two sites traded places. Each time interrupts every CPU of a space. */
u64 probe_sites_trade_count(void);
