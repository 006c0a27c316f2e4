/*
 * Tells the unwinder and the trace what is mapped. All but reading the map needs the kernel lock.
 */
#pragma once

#include "lib/unwind/unwind.h"

/* The executable mappings. It is replaced whole, and freed only after every CPU has let go. */
extern const struct unwind_code *mapped_code;

void mappings_begin_job(void);
void mappings_set_entries(u64 program_entry, u64 loader_entry);

bool mappings_have_code(u64 start, u64 end);

/* After any change to the range. `had_code` is what mappings_have_code() said before it. */
void mappings_announce(u64 start, u64 end, bool had_code);
