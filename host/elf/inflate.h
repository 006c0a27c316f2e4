/* The compressed forms in which debug information comes. */
#pragma once

#include "host/util/memory.h"

/* Each appends to `out`, and is false if `packed` is damaged or in an unknown format. */
bool inflate_section(struct bytes packed, struct buffer *out);        /* SHF_COMPRESSED */
bool inflate_legacy_section(struct bytes packed, struct buffer *out); /* .zdebug_* */
bool inflate_xz(struct bytes packed, struct buffer *out);
