/* A memory window at an address that the user chose, which may be ordinary RAM. */
#pragma once

#include "lib/boot_info.h"

/*
 * Takes [start, end) out of the free ranges. False, with nothing changed, if the loader has put
 * something there.
 */
bool reserve_range(struct boot_info *boot, u64 start, u64 end);
