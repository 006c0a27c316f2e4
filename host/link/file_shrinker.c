#define ZLIB_CONST
#include "host/link/file_shrinker.h"

#include <stdlib.h>
#include <zlib.h>

#include "host/util/log.h"
#include "lib/link/file_cache.h"
#include "lib/string.h"

#define RAW_DEFLATE (-MAX_WBITS)

void file_shrinker_note_held(struct file_shrinker *shrinker, struct bytes keys)
{
    for (size_t at = 0; at + sizeof(struct held_key) <= keys.size; at += sizeof(struct held_key)) {
        struct held_key key;

        memcpy(&key, keys.data + at, sizeof(key));
        map_slot(&shrinker->held, key.words[0], key.words[1])->number = true;
    }
}

static void put_file(struct file_shrinker *shrinker, struct file_message *file)
{
    struct held_key key = held_key_of(file);
    bool follows = file->content == CONTENT_FOLLOWS && file->size;

    shrinker->skipping = follows && map_get(&shrinker->held, key.words[0], key.words[1]).number;
    shrinker->content_left = file->size;
    shrinker->table_left = file->unwind_size;
    shrinker->block.size = 0;
    shrinker->files_held += shrinker->skipping;
    shrinker->files_sent += follows && !shrinker->skipping;
    if (shrinker->skipping)
        file->content = CONTENT_HELD;
    sink_message(&shrinker->line, &file_layout, file);
}

static size_t deflate_block(struct bytes block, u8 out[FILE_BLOCK_CODED_SIZE])
{
    z_stream stream = {.next_in = block.data,
                       .avail_in = (uInt)block.size,
                       .next_out = out,
                       .avail_out = FILE_BLOCK_CODED_SIZE};

    if (deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, RAW_DEFLATE, MAX_MEM_LEVEL - 1,
                     Z_DEFAULT_STRATEGY) != Z_OK ||
        deflate(&stream, Z_FINISH) != Z_STREAM_END)
        fail("zlib cannot compress the job's files; free some memory");
    deflateEnd(&stream);
    return stream.total_out;
}

static void send_block(struct file_shrinker *shrinker)
{
    u8 *coded = xcalloc(1, FILE_BLOCK_CODED_SIZE);
    size_t size = deflate_block(bytes_of_buffer(&shrinker->block), coded);
    size_t most = sink_piece_size(&shrinker->line);

    for (size_t sent = 0; sent < size; sent += most) {
        struct file_data_message piece = {
            .coding = size - sent > most ? CODING_BLOCK_PART : CODING_BLOCK_END,
            .data = {coded + sent, MIN(size - sent, most)},
        };

        sink_message(&shrinker->line, &file_data_layout, &piece);
    }
    shrinker->block.size = 0;
    free(coded);
}

/* No block spans the content and the table. */
static void put_data(struct file_shrinker *shrinker, struct bytes data)
{
    while (data.size && (shrinker->content_left || shrinker->table_left)) {
        u64 *left = shrinker->content_left ? &shrinker->content_left : &shrinker->table_left;
        size_t size = MIN(MIN(data.size, *left), FILE_BLOCK_SIZE - shrinker->block.size);

        buffer_append(&shrinker->block, data.data, size);
        data = (struct bytes){data.data + size, data.size - size};
        *left -= size;
        if (!*left || shrinker->block.size == FILE_BLOCK_SIZE)
            send_block(shrinker);
    }
}

static void put(void *context, u8 type, struct bytes payload)
{
    struct file_shrinker *shrinker = context;
    struct frame frame = {.type = type, .payload = payload};
    struct file_message file;
    struct file_data_message piece;

    if (message_decode(&file_layout, &frame, &file))
        put_file(shrinker, &file);
    else if (!message_decode(&file_data_layout, &frame, &piece))
        shrinker->line.put(shrinker->line.context, type, payload);
    else if (!shrinker->skipping)
        put_data(shrinker, piece.data);
}

struct frame_sink file_shrinker_sink(struct file_shrinker *shrinker)
{
    return (struct frame_sink){put, shrinker, shrinker->line.payload_size};
}

void file_shrinker_free(struct file_shrinker *shrinker)
{
    free(shrinker->held.entries);
    free(shrinker->block.data);
}
