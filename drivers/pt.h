/* The calling CPU's Intel PT, with output through ToPA. All but pt_reset() is safe in an NMI. */
#pragma once

#include "lib/pt.h"

/*
 * A ring of equal regions. A position counts every byte ever written, and lies in the ring at
 * position % topa_size(). The caller fills all but `guard`, then calls topa_build().
 */
struct topa {
    u64 region_size;
    size_t region_count;
    const u64 *regions; /* physical addresses, each aligned to the size */
    u64 *tables;        /* zeroed, page-aligned, topa_tables_size() bytes */
    bool single_entry;  /* the first generation: a table holds one region */
    u64 *guard;         /* the entry with STOP */
};

static inline u64 topa_size(const struct topa *topa)
{
    return topa->region_size * topa->region_count;
}

size_t topa_tables_size(const struct topa *topa);

/* Each region interrupts when it fills. */
void topa_build(struct topa *topa);

/* From `position` to the end of its region. */
struct bytes topa_bytes_at(const struct topa *topa, u64 position);

struct pt_settings {
    u64 control; /* one that pt_accepts() */
    u64 cr3;
    struct pt_range ranges[PT_MAX_RANGES];
};

/* Switches off what firmware or a debugger may have left on. */
void pt_reset(void);

/* The ratio of the nominal core clock to the bus clock, which CYC packets need; or 0. */
u8 pt_nominal_ratio(void);

/* While tracing is off. */
void pt_load_filters(const struct pt_settings *settings);

/*
 * Traces from `position`, starting with a PSB, and never past `limit`: the end of a region, at
 * most one lap on.
 */
void pt_start(u64 control, struct topa *topa, u64 position, u64 limit);

enum pt_ending {
    PT_ENDED_BY_US,
    PT_ENDED_FULL,     /* perhaps in the middle of a packet; what followed is lost */
    PT_ENDED_IN_RANGE, /* the program entered a stop range */
    PT_ENDED_BY_ERROR,
};

/* Takes what pt_start() was given, and moves `position` to the end of the flushed output. */
enum pt_ending pt_stop(u64 control, const struct topa *topa, u64 *position);
