/* The CRC-32 of zlib and Ethernet. */
#pragma once

#include "lib/types.h"

u32 crc32_of(const u8 *data, size_t size);
