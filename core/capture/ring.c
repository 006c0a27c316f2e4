#include "core/capture/ring.h"

void ring_init(struct ring *ring, void *memory, size_t size, size_t slack)
{
    *ring = (struct ring){.data = memory, .size = size, .slack = slack};
}

const void *ring_peek(const struct ring *ring)
{
    return ring_used(ring) ? ring_place(ring, ring->tail) : NULL;
}

void ring_consume(struct ring *ring, size_t record_size)
{
    ring_consume_to(ring, ring_position_after(ring, ring->tail, record_size));
}
