/* The unwinder's list of a space's executable mappings. Changing it needs the kernel lock. */
#pragma once

#include "core/space/space.h"
#include "lib/unwind/unwind.h"

/* Each replaces the list whole, and frees the old one only after every CPU has let go of it. */
void code_map_update(struct space *space);
void code_map_set_entries(struct space *space, u64 program_entry, u64 loader_entry);

/* Once no thread has the space. */
void code_map_free(struct space *space);

/* The unwinder's way into a space. */
unwind_page_reader code_map_read_page;
