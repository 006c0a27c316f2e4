/*
 * Changes to the program's address space: areas, pages, TLBs and the trace, together. Ranges are
 * whole pages below USER_END. False means no memory, or too many areas.
 */
#pragma once

#include "core/space/areas.h"

/* Replaces whatever was there. */
bool space_map(const struct area *area);
bool space_unmap(u64 start, u64 end);
bool space_protect(u64 start, u64 end, unsigned access);

/* Private pages return to their first content. */
bool space_discard(u64 start, u64 end);

/* For a file that shrinks: its pages past `size` leave every mapping, private copies too. */
void space_cut_off(const struct content *content, u64 size);
bool space_allow_huge_pages(u64 start, u64 end, bool allow);
bool space_set_policy(u64 start, u64 end, struct memory_policy policy, bool move_pages);

/* Moves part of one area, with its pages, to a free range that may be larger. */
bool space_move(u64 from, u64 old_size, u64 to, u64 new_size);
