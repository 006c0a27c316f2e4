#include "core/link/held_files.h"

#include "core/link/link.h"
#include "core/link/own_symbols.h"
#include "core/memory/pages.h"
#include "lib/link/file_cache.h"

#define STORE_SHARE      16          /* of memory, one part in this many */
#define MAX_STORE_SIZE   (256 * MIB) /* a quarter of an hour at the highest baud rate */
#define KEYS_PER_MESSAGE 28

static struct file_cache *cache;

void held_files_open(void)
{
    u64 size = align_down(MIN(pages_total_bytes() / STORE_SHARE, MAX_STORE_SIZE), PAGE_SIZE);
    u64 store = pages_take(size, PAGES_LASTING, 0);

    cache = pages_alloc(sizeof(*cache), PAGES_LASTING, 0);
    if (cache && store) {
        cache->store = direct_map(store);
        cache->store_size = size;
    }
}

/* The longest list fits in the room that the send queue keeps to spare. */
static void list_files(void)
{
    struct held_key keys[KEYS_PER_MESSAGE];
    u8 payload[sizeof(keys) + MESSAGE_HEADROOM];

    for (size_t listed = 0, count = 1; count; listed += count) {
        count = MIN(cache->count - listed, KEYS_PER_MESSAGE);
        for (size_t i = 0; i < count; i++)
            keys[i] = cache->files[listed + i].key;

        struct held_message held = {{(const u8 *)keys, count * sizeof(keys[0])},
                                    count ? (struct bytes){0} : own_build_id()};
        size_t size = message_encode(&held_layout, &held, payload, sizeof(payload));
        link_send(MSG_HELD, (struct bytes){payload, size});
    }
}

bool held_files_filter(struct frame *frame)
{
    if (!cache)
        return true;
    if (frame->type != MSG_HELD_REQUEST)
        return file_cache_filter(cache, frame);
    file_cache_begin_job(cache);
    list_files();
    return false;
}

bool held_files_next(struct frame *frame)
{
    return cache && file_cache_next(cache, frame);
}
