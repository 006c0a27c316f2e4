/* The content of compressed sections. To inflate the C library's takes longer than a short run. */
#pragma once

#include "host/util/map.h"

/*
 * The content of `packed`, from `known`, from the user's cache or else inflated; empty if it is
 * damaged. It lasts until `known`, which starts zeroed, is released.
 */
struct bytes section_cache_inflate(struct map *known, struct bytes packed, bool is_legacy);
void section_cache_release(struct map *known);
