/*
 * Physical memory. Pages belong to the running job unless they are lasting. A job frees what it
 * made; as a last resort, a sweep at its end takes back whatever is left.
 */
#pragma once

#include "arch/paging.h"
#include "core/base/job_state.h"

#define MAX_ALLOCATION GIB
#define KERNEL_RESERVE (4 * MIB) /* for delivering the trace of a program that ate the rest */

enum page_use {
    PAGES_FOR_PROGRAM, /* fails early enough for the kernel to report it */
    PAGES_FOR_KERNEL,
    PAGES_LASTING,
};

/* Takes the free ranges. Needs ACPI, for the nodes. */
void pages_init(const struct boot_info *boot);

/*
 * Physically contiguous pages of no particular content, aligned to `size` rounded up to a power of
 * two, from `node` if it has them. Each has one reference. Returns the physical address, or 0.
 */
u64 pages_take(u64 size, enum page_use use, unsigned node);

/* The same, zeroed and in the direct map; NULL on failure. */
void *pages_alloc(u64 size, enum page_use use, unsigned node);

/* Undoes pages_alloc(). It takes NULL. */
void pages_free(void *memory, u64 size);

/* The last reference frees a page. Memory that is not ours, such as the zero page, is ignored. */
void pages_hold(u64 first, u64 size);
void pages_release(u64 first, u64 size);
bool pages_are_exclusive(u64 first, u64 size);

unsigned page_node(u64 page);

/* Kept for each allocated page, for the heap. */
struct page_label {
    u8 object_shift, objects_in_use;
};

struct page_label *page_label(u64 page);

u64 pages_total_bytes(void);
u64 pages_free_bytes(void);

/* Frees every page that is not lasting, and zeroes the JOB_STATE variables. Returns the bytes
 * freed. */
u64 pages_end_job(void);
