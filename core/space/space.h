/*
 * An address space: areas, pages and TLBs, changed together. All of it needs the kernel lock.
 * Ranges are whole pages below USER_END. False means no memory, or too many areas.
 */
#pragma once

#include "core/base/cpu.h"
#include "core/space/areas.h"
#include "lib/list.h"

struct unwind_code;
struct unwinder;

/* Where a program keeps what Linux itself knows of. */
struct space_landmarks {
    u64 heap_start, heap_end;
    u64 stack_bottom;
    u64 arguments, environment, environment_end;
};

struct space {
    u32 id;
    u32 users; /* threads */
    struct list_link in_all_spaces;
    u64 *root;
    u64 cr3;
    u64 generation; /* new at each flush, and like no other space's: the unwinder's cache goes by it
                     */
    struct areas areas;
    u64 resident, peak; /* bytes */
    struct space_landmarks landmarks;

    /* core/capture/ */
    const struct unwind_code *code;
    /* How samples walk: chosen for each space, so that only Python pays for Python. */
    size_t (*walk)(struct unwinder *unwinder, u64 *frames, size_t capacity);
    const struct python_layout_message *python; /* or NULL */
    u64 python_eval;
    struct probe_sites *probe_sites;
    const struct pt_settings *pt_settings;
};

/* That of a thread before its first program and after its last. It is never changed or freed. */
extern struct space empty_space;
void spaces_init(void);

/* The running thread's. */
static inline struct space *this_space(void)
{
    return this_cpu()->space;
}

/* With one user. Both give NULL if there is no memory. A copy shares pages until they are written.
 */
struct space *space_create(void);
struct space *space_fork(struct space *original);

/* Once no thread has it. */
void space_destroy(struct space *space);

/* Replaces whatever was there. */
bool space_map(struct space *space, const struct area *area);
bool space_unmap(struct space *space, u64 start, u64 end);
bool space_protect(struct space *space, u64 start, u64 end, unsigned access);

/* Private pages return to their first content. */
bool space_discard(struct space *space, u64 start, u64 end);

/* Has `advise` change what the areas in the range say about pages that are yet to come. */
bool space_advise(struct space *space, u64 start, u64 end,
                  void (*advise)(struct area *area, int advice), int advice);
bool space_set_policy(struct space *space, u64 start, u64 end, struct memory_policy policy,
                      bool move_pages);

/* Moves part of one area, with its pages, to a free range that may be larger. */
bool space_move(struct space *space, u64 from, u64 old_size, u64 to, u64 new_size);

/* For a file that shrinks: its pages past `size` leave every mapping, private copies too. */
void spaces_cut_off(const struct content *content, u64 size);

/* The most that any one space of the job has had resident. */
u64 spaces_peak_bytes(void);
