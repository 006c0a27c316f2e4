#include "host/trace/embedded.h"

#include <zstd.h>

struct embedded_object {
    u64 piece_count;
    ARRAY(struct bytes) pieces;
    struct buffer content; /* once it is loaded */
};

static struct embedded_object *embedded_object(struct objects *set, struct bytes identity)
{
    union map_value *slot = map_slot_of_bytes(&set->embedded, identity);

    if (!slot->pointer)
        slot->pointer = pool_alloc(&set->pool, sizeof(struct embedded_object));
    return slot->pointer;
}

bool embedded_add(struct objects *set, const struct frame *frame)
{
    struct symbols_message message;

    if (!message_decode(&symbols_layout, frame, &message))
        return false;

    struct embedded_object *embedded = embedded_object(set, message.identity);
    if (message.piece == 0) {
        embedded->pieces.count = 0;
        embedded->piece_count = message.piece_count;
    }
    if (message.piece != embedded->pieces.count)
        return false;
    *array_push(&embedded->pieces) = pool_bytes(&set->pool, message.data);
    return true;
}

static bool decompress(struct embedded_object *embedded)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    bool sound = context;

    for (size_t i = 0; sound && i < embedded->pieces.count; i++) {
        struct bytes piece = embedded->pieces.items[i];
        u8 *room = buffer_extend(&embedded->content, SYMBOLS_PIECE_SIZE);
        size_t size =
            ZSTD_decompressDCtx(context, room, SYMBOLS_PIECE_SIZE, piece.data, piece.size);

        sound = !ZSTD_isError(size);
        embedded->content.size -= SYMBOLS_PIECE_SIZE - (sound ? size : 0);
    }
    ZSTD_freeDCtx(context);
    return sound;
}

bool embedded_load(struct object *object)
{
    struct embedded_object *embedded = embedded_object(
        object->set, (struct bytes){object->identity.bytes, sizeof(object->identity)});

    return embedded->piece_count && embedded->pieces.count == embedded->piece_count &&
           decompress(embedded) &&
           tables_decode(bytes_of_buffer(&embedded->content), &object->tables);
}

void embedded_release(struct objects *set)
{
    for (size_t i = 0; i < set->embedded.capacity; i++) {
        struct embedded_object *embedded = set->embedded.entries[i].value.pointer;

        if (embedded) {
            free(embedded->pieces.items);
            free(embedded->content.data);
        }
    }
    free(set->embedded.entries);
}
