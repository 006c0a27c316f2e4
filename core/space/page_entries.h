/*
 * Single entries of a space's page tables, for this folder's use. An entry that is not 0 owns a
 * reference to its page, even while no access makes it absent.
 */
#pragma once

#include "arch/paging.h"
#include "core/space/space.h"

/* A zeroed page, or 0. */
u64 entry_new_table(void);

/* The node that a new page at `address` should come from. */
unsigned entry_node(const struct area *area, u64 address, enum page_level level);

/* A private page that others share stays read-only, so that a write gets a copy. */
u64 entry_for(const struct area *area, u64 page, enum page_level level);

/* Takes over the caller's reference. */
void entry_install(struct space *space, u64 *entry, const struct area *area, u64 page,
                   enum page_level level);

/* Returns the page, which some TLB may still point to. */
u64 entry_uninstall(struct space *space, u64 *entry, u64 address, enum page_level level);

/* These two flush, and return false if there is no memory. */
bool entry_copy_page(struct space *space, const struct area *area, u64 *entry, u64 address,
                     enum page_level level);
bool entry_split(struct space *space, u64 *entry, u64 address);
