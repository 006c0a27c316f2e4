/* Walks a user stack. Made for an NMI handler: it never faults, locks, allocates or waits. */
#pragma once

#include "lib/unwind/cache.h"
#include "lib/unwind/table.h"
#include "lib/wire/sample.h"

struct unwind_mapping {
    u64 start, end, file_offset;
    const struct unwind_table *table; /* from unwind_table_open(); NULL for generated code */
};

/* The executable mappings, sorted and disjoint. A change makes a new one, of a new generation. */
struct unwind_code {
    u64 generation; /* never 0 */
    const struct unwind_mapping *mappings;
    size_t mapping_count;
    u64 program_entry, loader_entry; /* 0 if there is none */
    const void *memory;              /* for read_page(): which address space this is */
};

/* Gives the 4 KiB of user memory at `page`, or NULL. `page` is aligned but may be any garbage. */
typedef const u8 *unwind_page_reader(const void *memory, u64 page);

/* One for each CPU. Zero it, set `read_page`, and set the other inputs before each walk. */
struct unwinder {
    unwind_page_reader *read_page;
    const struct unwind_code *code;
    /* Never 0. It must change before a page that read_page() gave is freed or replaced. */
    u64 page_generation;

    const u64 *registers; /* by enum unwind_register; the slot of UNWIND_RSP is not read */
    u64 ip, sp;
    u64 initial_sp; /* the thread's, at its first instruction */

    enum stack_end end; /* out: why the walk ended */

    struct unwind_cache cache;
};

/*
 * Each stores up to `capacity` (at least 1) frames and returns how many: `ip`, then return
 * addresses. One that follows no call, as after a signal frame, has FRAME_IS_EXACT set.
 */
typedef size_t unwind_walk(struct unwinder *unwinder, u64 *frames, size_t capacity);

/* By tables, and by the instructions and the frame pointer through code that has no rule. */
unwind_walk unwind_auto;

/* By tables alone. */
unwind_walk unwind_by_tables;

/*
 * By frame pointers alone; a table serves only to recognise the last frame. Unlike the others, it
 * does not check that each return address is in executable memory. Nor can it know that each
 * function has made its frame, so at best it ends as STACK_GUESSED.
 */
unwind_walk unwind_by_frame_pointers;
