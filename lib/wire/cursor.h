/* Bounded reading and writing of bytes and LEB128 numbers. A failure sticks: test it at the end. */
#pragma once

#include "lib/string.h"

#define NUMBER_MAX_SIZE 10

struct writer {
    u8 *next, *end;
    bool failed;
};

struct reader {
    const u8 *next, *end;
    bool failed;
};

static inline struct reader reader_over(struct bytes bytes)
{
    return (struct reader){bytes.data, bytes.size ? bytes.data + bytes.size : bytes.data, false};
}

static inline void put_byte(struct writer *out, u8 byte)
{
    if (out->next == out->end)
        out->failed = true;
    else
        *out->next++ = byte;
}

static inline void put_number(struct writer *out, u64 number)
{
    for (; number >= 0x80; number >>= 7)
        put_byte(out, (u8)(number | 0x80));
    put_byte(out, (u8)number);
}

/* A difference modulo 2^64, folded so that small ones of either sign are short. */
static inline void put_difference(struct writer *out, u64 difference)
{
    put_number(out, difference << 1 ^ -(difference >> 63));
}

/* The size, then the bytes. */
static inline void put_bytes(struct writer *out, struct bytes bytes)
{
    put_number(out, bytes.size);
    if (bytes.size > (size_t)(out->end - out->next)) {
        out->failed = true;
    } else if (bytes.size) {
        memcpy(out->next, bytes.data, bytes.size);
        out->next += bytes.size;
    }
}

static inline u8 get_byte(struct reader *in)
{
    if (in->next != in->end)
        return *in->next++;
    in->failed = true;
    return 0;
}

static inline u64 get_number(struct reader *in)
{
    u64 number = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        u8 byte = get_byte(in);

        number |= (u64)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    in->failed = true;
    return 0;
}

static inline u64 get_difference(struct reader *in)
{
    u64 folded = get_number(in);

    return folded >> 1 ^ -(folded & 1);
}

static inline struct bytes get_bytes(struct reader *in)
{
    u64 size = get_number(in);

    if (in->failed || size > (u64)(in->end - in->next)) {
        in->failed = true;
        return (struct bytes){0};
    }
    in->next += size;
    return (struct bytes){in->next - size, size};
}
