/* QEMU's migration stream, as far as it holds memory. */
#pragma once

#include "lib/types.h"

/*
 * QEMU lists every page of zeros, and to restore a machine it visits each. But its RAM and the
 * window start as zeros. This takes their entries out of the stream of a stopped machine, in place,
 * and returns the new size. From the first thing that it does not know, it leaves all as it is.
 */
size_t migration_drop_zero_pages(u8 *stream, size_t size);
