/* In the place of lib/crc32.c: each pass over a trace checks every byte, and zlib is faster. */
#include "lib/crc32.h"

#include <zlib.h>

u32 crc32_of(const u8 *data, size_t size)
{
    return (u32)crc32_z(0, data, size);
}
