/* The ranges that are mapped in an address space. A change invalidates every pointer to an area. */
#pragma once

#include "core/space/content.h"
#include "core/space/policy.h"
#include "lib/wire/trace.h"

#define MAX_AREAS 65530

enum at_fork {
    FORK_COPIES,
    FORK_OMITS,
    FORK_WIPES,
};

struct area {
    u64 start, end;
    struct content *content; /* NULL for zeros */
    u64 offset;              /* of `start` in the content */
    struct memory_policy policy;
    u8 kind;        /* enum mapping_kind */
    u8 access;      /* MAPPING_READ, _WRITE and _EXECUTE */
    bool shared;    /* writes reach the content */
    bool read_only; /* for good: shared, from a file that is not open for writing */
    bool huge;      /* may use 2 MiB pages */
    bool grows_down;
    u8 at_fork; /* enum at_fork */
};

/* Zeroed, it is empty. */
struct areas {
    struct area *items;
    size_t count, capacity;
};

/* The first area that ends above `address`, and the one after `area`; or NULL. */
struct area *area_from(const struct areas *areas, u64 address);
struct area *area_next(const struct areas *areas, struct area *area);

struct area *area_at(const struct areas *areas, u64 address);

/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared */
#define for_each_area(name, areas, from, to)                                                       \
    for (struct area *name = area_from(areas, from); name && name->start < (to);                   \
         name = area_next(areas, name))
/* NOLINTEND(bugprone-macro-parentheses) */

bool areas_cover(const struct areas *areas, u64 start, u64 end);
bool areas_leave_free(const struct areas *areas, u64 start, u64 end);
bool areas_are_full(const struct areas *areas);

/* The highest free range that ends at or below `ceiling`; 0 if there is none above `floor`. */
u64 areas_find_gap(const struct areas *areas, u64 size, u64 alignment, u64 floor, u64 ceiling);

/*
 * Makes areas begin and end at these two addresses, with room for one more. False if that would
 * make too many. Every change starts with this, and ends with areas_join() over the same range.
 */
bool areas_cut(struct areas *areas, u64 start, u64 end);
void areas_join(struct areas *areas, u64 start, u64 end);

void areas_remove(struct areas *areas, u64 start, u64 end);
void areas_insert(struct areas *areas, const struct area *area);

/* Fills an empty `copy` with what a fork keeps. False if there is no memory. */
bool areas_fork(struct areas *copy, const struct areas *original);

void areas_free(struct areas *areas);
