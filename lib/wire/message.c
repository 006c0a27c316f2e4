#include "lib/wire/message.h"

#include "lib/wire/cursor.h"

static size_t member_size(char kind)
{
    return kind == 'n' ? sizeof(u64) : sizeof(struct bytes);
}

/* A layout that disagrees with its struct is a bug that must not get as far as the wire. */
static void check_layout(const struct message_layout *layout)
{
    size_t size = 0;

    for (const char *kind = layout->members; *kind; kind++)
        size += member_size(*kind);
    if (size != layout->size)
        __builtin_trap();
}

size_t message_size_limit(const struct message_layout *layout, const void *message)
{
    const u8 *member = message;
    size_t limit = 0;

    for (const char *kind = layout->members; *kind; member += member_size(*kind++))
        limit += NUMBER_MAX_SIZE + (*kind == 'b' ? ((const struct bytes *)member)->size : 0);
    return limit;
}

size_t message_encode(const struct message_layout *layout, const void *message, u8 *payload,
                      size_t capacity)
{
    struct writer out = {payload, payload + capacity, false};
    const u8 *member = message;

    check_layout(layout);
    for (const char *kind = layout->members; *kind; member += member_size(*kind++)) {
        if (*kind == 'n')
            put_number(&out, *(const u64 *)member);
        else
            put_bytes(&out, *(const struct bytes *)member);
    }
    return out.failed ? 0 : (size_t)(out.next - payload);
}

bool message_decode(const struct message_layout *layout, const struct frame *frame, void *message)
{
    struct reader in = reader_over(frame->payload);
    u8 *member = message;

    check_layout(layout);
    memset(message, 0, layout->size);
    if (frame->type != layout->type)
        return false;
    for (const char *kind = layout->members; *kind && in.next != in.end; kind++) {
        if (*kind == 'n')
            *(u64 *)member = get_number(&in);
        else
            *(struct bytes *)member = get_bytes(&in);
        member += member_size(*kind);
    }
    return !in.failed;
}
