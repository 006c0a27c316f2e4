#include "host/export/protobuf.h"

#include "host/util/append.h"

#define TYPE_BITS    3
#define TYPE_NUMBER  0
#define TYPE_FIXED64 1
#define TYPE_SIZED   2

void proto_number(struct buffer *message, unsigned field, u64 number)
{
    append_number(message, field << TYPE_BITS | TYPE_NUMBER);
    append_number(message, number);
}

void proto_fixed64(struct buffer *message, unsigned field, u64 number)
{
    append_number(message, field << TYPE_BITS | TYPE_FIXED64);
    buffer_append(message, &number, sizeof(number));
}

void proto_bytes(struct buffer *message, unsigned field, struct bytes bytes)
{
    append_number(message, field << TYPE_BITS | TYPE_SIZED);
    append_bytes(message, bytes);
}

void proto_text(struct buffer *message, unsigned field, const char *text)
{
    proto_bytes(message, field, bytes_of_text(text));
}

size_t proto_begin(struct buffer *message, unsigned field)
{
    append_number(message, field << TYPE_BITS | TYPE_SIZED);
    return message->size;
}

/* The size goes before the content, so the content moves up to make room for it. */
void proto_end(struct buffer *message, size_t begun)
{
    size_t size = message->size - begun;
    u8 prefix[NUMBER_MAX_SIZE];

    append_number(message, size);

    size_t prefix_size = message->size - begun - size;
    u8 *content = message->data + begun;

    memcpy(prefix, content + size, prefix_size);
    memmove(content + prefix_size, content, size);
    memcpy(content, prefix, prefix_size);
}
