/*
 * LEB128 numbers at the end of a growing buffer, as lib/wire/cursor.h and protobuf both write them.
 */
#pragma once

#include "host/util/memory.h"
#include "lib/wire/cursor.h"

static inline void append_number(struct buffer *buffer, u64 number)
{
    u8 *room = buffer_extend(buffer, NUMBER_MAX_SIZE);
    struct writer out = {room, room + NUMBER_MAX_SIZE, false};

    put_number(&out, number);
    buffer->size -= (size_t)(out.end - out.next);
}

/* As put_difference(). */
static inline void append_difference(struct buffer *buffer, u64 difference)
{
    append_number(buffer, difference << 1 ^ -(difference >> 63));
}

/* The size, then the bytes. */
static inline void append_bytes(struct buffer *buffer, struct bytes bytes)
{
    append_number(buffer, bytes.size);
    buffer_append(buffer, bytes.data, bytes.size);
}
