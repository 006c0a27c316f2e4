#include "lib/crc32.h"

#define REFLECTED_POLYNOMIAL 0xedb88320u
#define SLICES               8

/* tables[n][b] is the remainder of byte b followed by n zero bytes. */
static u32 tables[SLICES][256];
static bool tables_ready;

/* Threads that race here store the same values. */
static void build_tables(void)
{
    for (u32 byte = 0; byte < 256; byte++) {
        u32 remainder = byte;

        for (unsigned slice = 0; slice < SLICES; slice++) {
            for (unsigned bit = 0; bit < 8; bit++)
                remainder = remainder >> 1 ^ (remainder & 1 ? REFLECTED_POLYNOMIAL : 0);
            tables[slice][byte] = remainder;
        }
    }
    __atomic_store_n(&tables_ready, true, __ATOMIC_RELEASE);
}

u32 crc32_of(const u8 *data, size_t size)
{
    u32 crc = UINT32_MAX;

    if (!__atomic_load_n(&tables_ready, __ATOMIC_ACQUIRE))
        build_tables();
    for (; size >= SLICES; data += SLICES, size -= SLICES) {
        u64 word;

        __builtin_memcpy(&word, data, sizeof(word));
        word ^= crc;
        crc = 0;
#pragma GCC unroll 8
        for (unsigned slice = 0; slice < SLICES; slice++)
            crc ^= tables[SLICES - 1 - slice][(u8)(word >> 8 * slice)];
    }
    for (; size; data++, size--)
        crc = crc >> 8 ^ tables[0][(u8)(crc ^ *data)];
    return ~crc;
}
