#include "lib/wire/message.h"

#include "lib/wire/cursor.h"

size_t message_size_limit(const struct message_layout *layout, const void *message)
{
    size_t limit = layout->member_count * NUMBER_MAX_SIZE;

    for (size_t i = 0; i < layout->member_count; i++) {
        const void *member = (const u8 *)message + layout->members[i].offset;

        if (layout->members[i].kind == MEMBER_BYTES)
            limit += ((const struct bytes *)member)->size;
    }
    return limit;
}

size_t message_encode(const struct message_layout *layout, const void *message, u8 *payload,
                      size_t capacity)
{
    struct writer out = {payload, payload + capacity, false};

    for (size_t i = 0; i < layout->member_count; i++) {
        const void *member = (const u8 *)message + layout->members[i].offset;

        if (layout->members[i].kind == MEMBER_NUMBER)
            put_number(&out, *(const u64 *)member);
        else
            put_bytes(&out, *(const struct bytes *)member);
    }
    return out.failed ? 0 : (size_t)(out.next - payload);
}

bool message_decode(const struct message_layout *layout, const struct frame *frame, void *message)
{
    struct reader in = reader_over(frame->payload);

    memset(message, 0, layout->size);
    if (frame->type != layout->type)
        return false;
    for (size_t i = 0; i < layout->member_count && in.next != in.end; i++) {
        void *member = (u8 *)message + layout->members[i].offset;

        if (layout->members[i].kind == MEMBER_NUMBER)
            *(u64 *)member = get_number(&in);
        else
            *(struct bytes *)member = get_bytes(&in);
    }
    return !in.failed;
}
