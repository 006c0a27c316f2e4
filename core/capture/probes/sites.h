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

/* NULL if there is no site at `address`. */
const struct probe *probe_sites_find(u64 address);

/* Makes it a site with no role, if it lies in a file's code. False if there is no memory. */
bool probe_sites_watch(u64 address);

/* Lets a thread go on from its rip without a second hit. Again, if it was off its CPU since. */
void probe_sites_pass(struct trap_frame *frame);

/* How often two sites traded places. Each time interrupts every CPU of a space. */
u64 probe_sites_trade_count(void);
