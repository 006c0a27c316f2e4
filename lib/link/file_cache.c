#include "lib/link/file_cache.h"

#include "lib/string.h"

struct held_key held_key_of(const struct file_message *file)
{
    struct held_key key = {0};

    if (file->hash.size == sizeof(key))
        memcpy(&key, file->hash.data, sizeof(key));
    key.words[0] ^= file->unwind_size;
    return key;
}

static size_t stored_size(const struct file_cache *cache)
{
    return cache->count ? cache->files[cache->count - 1].end : 0;
}

static void forget_oldest_job(struct file_cache *cache)
{
    size_t count = cache->count;
    u32 oldest = UINT32_MAX;

    for (size_t i = 0; i < count; i++)
        oldest = MIN(oldest, cache->files[i].last_job);
    cache->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct held_file file = cache->files[i];
        size_t start = stored_size(cache), size = file.end - file.start;

        if (file.last_job == oldest)
            continue;
        memmove(cache->store + start, cache->store + file.start, size);
        cache->files[cache->count++] =
            (struct held_file){file.key, start, start + size, file.last_job};
    }
}

void file_cache_begin_job(struct file_cache *cache)
{
    cache->job++;
    cache->arriving_left = cache->coded_size = 0;
    while (stored_size(cache) > cache->store_size / 4 * 3 || cache->count > MAX_HELD_FILES / 4 * 3)
        forget_oldest_job(cache);
}

static struct held_file *find(struct file_cache *cache, struct held_key key)
{
    for (size_t i = 0; i < cache->count; i++)
        if (memcmp(&cache->files[i].key, &key, sizeof(key)) == 0)
            return &cache->files[i];
    return NULL;
}

static void take_file(struct file_cache *cache, struct frame *frame, struct file_message *file)
{
    struct held_key key = held_key_of(file);
    struct held_file *held = find(cache, key);

    cache->arriving_left = cache->coded_size = 0;
    if (file->content == CONTENT_FOLLOWS && !held && cache->count < MAX_HELD_FILES) {
        cache->arriving =
            (struct held_file){key, stored_size(cache), stored_size(cache), cache->job};
        cache->arriving_left = file->size + file->unwind_size;
    } else if (file->content == CONTENT_HELD && held) {
        held->last_job = cache->job;
        cache->replay = (struct bytes){cache->store + held->start, held->end - held->start};
        file->content = CONTENT_FOLLOWS;
        frame->payload.size =
            message_encode(&file_layout, file, cache->payload, sizeof(cache->payload));
        frame->payload.data = cache->payload;
    }
}

static bool expand(struct file_cache *cache, struct bytes coded)
{
    cache->plain.data = cache->block;
    cache->plain.size = inflate_bytes(&cache->tables, coded, cache->block, sizeof(cache->block));
    return cache->plain.size;
}

/* A file counts as held only once its last block is in. */
static void keep_block(struct file_cache *cache, struct bytes coded)
{
    struct held_file *file = &cache->arriving;
    u32 size = (u32)coded.size;

    if (cache->plain.size > cache->arriving_left ||
        sizeof(size) + size > cache->store_size - file->end) {
        cache->arriving_left = 0;
        return;
    }
    memcpy(cache->store + file->end, &size, sizeof(size));
    memcpy(cache->store + file->end + sizeof(size), coded.data, size);
    file->end += sizeof(size) + size;
    cache->arriving_left -= cache->plain.size;
    if (!cache->arriving_left)
        cache->files[cache->count++] = *file;
}

/* False if the piece is none that we can read. */
static bool take_piece(struct file_cache *cache, const struct file_data_message *piece)
{
    if ((piece->coding != CODING_BLOCK_PART && piece->coding != CODING_BLOCK_END) ||
        !piece->data.size || piece->data.size > sizeof(cache->coded) - cache->coded_size)
        return false;
    memcpy(cache->coded + cache->coded_size, piece->data.data, piece->data.size);
    cache->coded_size += piece->data.size;
    if (piece->coding == CODING_BLOCK_PART)
        return true;

    struct bytes coded = {cache->coded, cache->coded_size};
    cache->coded_size = 0;
    if (!expand(cache, coded))
        return false;
    keep_block(cache, coded);
    return true;
}

bool file_cache_filter(struct file_cache *cache, struct frame *frame)
{
    struct file_message file;
    struct file_data_message piece;

    if (message_decode(&file_layout, frame, &file)) {
        take_file(cache, frame, &file);
    } else if (message_decode(&file_data_layout, frame, &piece)) {
        if (take_piece(cache, &piece))
            return false;
        cache->arriving_left = 0;
    }
    return true;
}

static void replay_block(struct file_cache *cache)
{
    u32 size;

    memcpy(&size, cache->replay.data, sizeof(size));
    expand(cache, (struct bytes){cache->replay.data + sizeof(size), size});
    cache->replay.data += sizeof(size) + size;
    cache->replay.size -= sizeof(size) + size;
}

bool file_cache_next(struct file_cache *cache, struct frame *frame)
{
    if (!cache->plain.size && cache->replay.size)
        replay_block(cache);
    if (!cache->plain.size)
        return false;

    struct file_data_message piece = {
        .data = {cache->plain.data, MIN(cache->plain.size, FRAME_MAX_PAYLOAD - MESSAGE_HEADROOM)}};
    size_t size = message_encode(&file_data_layout, &piece, cache->payload, sizeof(cache->payload));

    cache->plain.data += piece.data.size;
    cache->plain.size -= piece.data.size;
    *frame = (struct frame){
        .version = FORMAT_VERSION,
        .type = MSG_FILE_DATA,
        .from_host = true,
        .payload = {cache->payload, size},
    };
    return true;
}
