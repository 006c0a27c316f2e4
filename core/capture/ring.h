/*
 * Records of any size from one writer to one reader, without locks. A record is never split: the
 * last of a lap runs on into slack behind the ring, so the writer can unwind straight into place.
 */
#pragma once

#include "lib/types.h"

struct ring {
    u8 *data;
    size_t size, slack;
    _Alignas(64) u64 head; /* bytes ever written, and ever read; on cache lines of their own */
    _Alignas(64) u64 tail;
};

/* `size` is a power of two. `memory` has `size + slack` bytes; no record exceeds `slack`. */
void ring_init(struct ring *ring, void *memory, size_t size, size_t slack);

static inline size_t ring_used(const struct ring *ring)
{
    return __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE) -
           __atomic_load_n(&ring->tail, __ATOMIC_ACQUIRE);
}

static inline u64 ring_position_after(const struct ring *ring, u64 position, size_t record_size)
{
    u64 lap_end = (position | (ring->size - 1)) + 1;

    return MIN(position + record_size, lap_end);
}

static inline void *ring_place(const struct ring *ring, u64 position)
{
    return ring->data + (position & (ring->size - 1));
}

static inline void *ring_next_place(const struct ring *ring)
{
    return ring_place(ring, ring->head);
}

/* Where the next record goes, and how many bytes it may take. */
static inline void *ring_reserve(const struct ring *ring, size_t *room)
{
    size_t offset = ring->head & (ring->size - 1);
    size_t used = ring->head - __atomic_load_n(&ring->tail, __ATOMIC_ACQUIRE);
    bool reader_is_a_lap_behind = used > offset;

    *room = reader_is_a_lap_behind ? ring->size - used : ring->slack;
    return ring_next_place(ring);
}

/* Only now does the reader see it. */
static inline void ring_commit(struct ring *ring, size_t record_size)
{
    __atomic_store_n(&ring->head, ring_position_after(ring, ring->head, record_size),
                     __ATOMIC_RELEASE);
}

/* Frees all before `position`. For many records at once, that spares the writer's cache. */
static inline void ring_consume_to(struct ring *ring, u64 position)
{
    __atomic_store_n(&ring->tail, position, __ATOMIC_RELEASE);
}

/* The oldest record, or NULL. It stays in place until ring_consume() is told its size. */
const void *ring_peek(const struct ring *ring);
void ring_consume(struct ring *ring, size_t record_size);
