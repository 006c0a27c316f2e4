#include "core/linux/fs/byte_queue.h"

#include "core/memory/heap.h"

#define SMALL_CHUNK 512 /* with its header */

/* A few bytes follow their header, which spares a short message the page allocator. */
struct chunk {
    struct list_link link;
    u8 *start, *end, *limit;
    u64 page; /* or 0 */
    u8 few[];
};

static struct chunk *last_chunk(const struct byte_queue *queue)
{
    return list_owner(queue->chunks.last, offsetof(struct chunk, link));
}

static struct chunk *add_chunk(struct byte_queue *queue, size_t wanted)
{
    bool is_small = !queue->size && wanted <= SMALL_CHUNK - sizeof(struct chunk);
    struct chunk *chunk =
        heap_has_plenty() ? heap_alloc(sizeof(*chunk) + (is_small ? wanted : 0)) : NULL;

    if (!chunk)
        return NULL;
    chunk->page = is_small ? 0 : pages_take(PAGE_SIZE, PAGES_FOR_PROGRAM, 0);
    if (!is_small && !chunk->page) {
        heap_free(chunk);
        return NULL;
    }
    chunk->start = chunk->end = is_small ? chunk->few : direct_map(chunk->page);
    chunk->limit = chunk->start + (is_small ? wanted : PAGE_SIZE);
    list_append(&queue->chunks, &chunk->link);
    return chunk;
}

static void free_chunk(struct chunk *chunk)
{
    list_remove(&chunk->link);
    if (chunk->page)
        pages_release(chunk->page, PAGE_SIZE);
    heap_free(chunk);
}

static size_t bytes_in(const struct chunk *chunk)
{
    return (size_t)(chunk->end - chunk->start);
}

static void take_back(struct byte_queue *queue, size_t size)
{
    queue->size -= size;
    while (size) {
        struct chunk *chunk = last_chunk(queue);
        size_t part = MIN(size, bytes_in(chunk));

        size -= part;
        chunk->end -= part;
        if (!bytes_in(chunk))
            free_chunk(chunk);
    }
}

s64 queue_append(struct byte_queue *queue, struct transfer *from, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        struct chunk *chunk = last_chunk(queue);

        if (!chunk || chunk->end == chunk->limit)
            chunk = add_chunk(queue, size - done);
        if (!chunk) {
            take_back(queue, done);
            return -ENOMEM;
        }
        part = MIN(size - done, (size_t)(chunk->limit - chunk->end));
        chunk->end += part;
        queue->size += part;
        if (!transfer_take(from, chunk->end - part, part)) {
            take_back(queue, done + part);
            return -EFAULT;
        }
    }
    return 0;
}

bool queue_copy(const struct byte_queue *queue, size_t skip, struct transfer *to, size_t size)
{
    const struct chunk *chunk = list_first(&queue->chunks, struct chunk, link);

    for (; size; chunk = list_next(chunk, struct chunk, link)) {
        size_t skipped = MIN(skip, bytes_in(chunk)), part = MIN(size, bytes_in(chunk) - skipped);

        if (!transfer_give(to, chunk->start + skipped, part))
            return false;
        skip -= skipped;
        size -= part;
    }
    return true;
}

void queue_drop(struct byte_queue *queue, size_t size)
{
    queue->size -= size;
    while (size) {
        struct chunk *chunk = list_first(&queue->chunks, struct chunk, link);
        size_t part = MIN(size, bytes_in(chunk));

        size -= part;
        chunk->start += part;
        if (!bytes_in(chunk))
            free_chunk(chunk);
    }
}
