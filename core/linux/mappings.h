/* Changes to an address space, as in core/space/space.h, which the trace and capture hear of. */
#pragma once

#include "core/space/space.h"

bool mappings_map(struct space *space, const struct area *area);
bool mappings_unmap(struct space *space, u64 start, u64 end);
bool mappings_protect(struct space *space, u64 start, u64 end, unsigned access);
bool mappings_discard(struct space *space, u64 start, u64 end);
bool mappings_move(struct space *space, u64 from, u64 old_size, u64 to, u64 new_size);
