#include "host/trace/embedded.h"

#include <zstd.h>

#include "host/util/log.h"

#define COMPRESSION_LEVEL 1

_Static_assert(ZSTD_COMPRESSBOUND(SYMBOLS_PIECE_SIZE) + MESSAGE_HEADROOM +
                       sizeof(struct content_hash) <=
                   FRAME_MAX_PAYLOAD,
               "a piece that does not compress still fits a frame");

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

void embedded_append(struct buffer *frames, struct frame like, struct bytes identity,
                     struct bytes content)
{
    u8 compressed[ZSTD_COMPRESSBOUND(SYMBOLS_PIECE_SIZE)], payload[FRAME_MAX_PAYLOAD];
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    struct symbols_message message = {
        .piece_count = (content.size + SYMBOLS_PIECE_SIZE - 1) / SYMBOLS_PIECE_SIZE,
        .identity = identity,
        .data.data = compressed,
    };

    for (size_t at = 0; at < content.size; at += SYMBOLS_PIECE_SIZE, message.piece++) {
        if (compressor)
            message.data.size =
                ZSTD_compressCCtx(compressor, compressed, sizeof(compressed), content.data + at,
                                  MIN(content.size - at, SYMBOLS_PIECE_SIZE), COMPRESSION_LEVEL);
        if (!compressor || ZSTD_isError(message.data.size))
            fail("there is no memory to compress the trace");
        like.payload = (struct bytes){
            payload, message_encode(&symbols_layout, &message, payload, sizeof(payload))};
        frame_seal_as(like.version, &like,
                      buffer_extend(frames, like.payload.size + FRAME_OVERHEAD));
    }
    ZSTD_freeCCtx(compressor);
}

bool embedded_add(struct objects *set, const struct frame *frame)
{
    struct message_layout layout = symbols_layout;
    struct symbols_message message;

    layout.type = frame->type;
    if (!message_decode(&layout, frame, &message))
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

bool embedded_content(struct objects *set, struct bytes identity, struct bytes *content)
{
    struct embedded_object *embedded = embedded_object(set, identity);
    bool is_whole = embedded->piece_count && embedded->pieces.count == embedded->piece_count &&
                    decompress(embedded);

    *content = bytes_of_buffer(&embedded->content);
    return is_whole;
}

bool embedded_load(struct object *object)
{
    struct bytes content;

    return embedded_content(object->set, bytes_of_hash(&object->identity), &content) &&
           tables_decode(content, &object->tables);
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
