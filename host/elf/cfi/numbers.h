/* The forms of number that unwind data has beyond those of lib/wire/cursor.h. */
#pragma once

#include "lib/wire/cursor.h"

static inline u64 get_little_endian(struct reader *in, size_t size)
{
    u64 number = 0;

    for (size_t i = 0; i < size; i++)
        number |= (u64)get_byte(in) << i * 8;
    return number;
}

static inline u64 sign_extend(u64 number, size_t bits)
{
    return bits && bits < 64 ? (number ^ BIT(bits - 1)) - BIT(bits - 1) : number;
}

/* Signed LEB128, modulo 2^64. */
static inline u64 get_signed_number(struct reader *in)
{
    const u8 *start = in->next;
    u64 number = get_number(in);

    return sign_extend(number, (size_t)(in->next - start) * 7);
}

/* One that has failed already if `offset` is past the end. */
static inline struct reader reader_at(struct bytes bytes, u64 offset)
{
    if (offset >= bytes.size)
        return (struct reader){.failed = true};
    return reader_over((struct bytes){bytes.data + offset, bytes.size - offset});
}

/* Empty if `offset` is past the end. */
static inline struct bytes bytes_from(struct bytes bytes, u64 offset)
{
    return offset < bytes.size ? (struct bytes){bytes.data + offset, bytes.size - offset}
                               : (struct bytes){0};
}

/* 0 if it lies past the end. */
static inline u64 number_at(struct bytes bytes, u64 offset, size_t size)
{
    struct reader in = reader_at(bytes, offset);

    return get_little_endian(&in, size);
}
