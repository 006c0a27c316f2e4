#include "lib/link/window.h"

#include "lib/string.h"

#define WINDOW_MAGIC       0x314e495745524142 /* "BAREWIN1" */
#define TO_KERNEL_MAX_SIZE (2 * MIB)
#define SPILL_MAX_SIZE     MIB

_Static_assert(sizeof(struct window_header) <= WINDOW_HEADER_SIZE, "the rings follow the header");

static u64 load(const u64 *shared)
{
    return __atomic_load_n(shared, __ATOMIC_ACQUIRE);
}

static void store(u64 *shared, u64 value)
{
    __atomic_store_n(shared, value, __ATOMIC_RELEASE);
}

static void lay_out(struct window *window, void *memory, u64 size)
{
    struct window_header *header = memory;
    u64 to_kernel = MIN(size / 8, TO_KERNEL_MAX_SIZE);
    u64 spill = MIN(size / 8, SPILL_MAX_SIZE);
    u64 to_host = size - WINDOW_HEADER_SIZE - to_kernel - spill;
    u8 *rings = (u8 *)memory + WINDOW_HEADER_SIZE;

    *window = (struct window){
        .header = header,
        .to_kernel = {&header->to_kernel, rings, to_kernel},
        .to_host = {&header->to_host, rings + to_kernel, to_host},
        .spill = {&header->spill, rings + to_kernel + to_host, spill},
    };
}

void window_create(struct window *window, void *memory, u64 size)
{
    lay_out(window, memory, size);
    store(&window->header->magic, 0);
    *window->header = (struct window_header){.size = size};
    store(&window->header->magic, WINDOW_MAGIC);
}

bool window_find(struct window *window, void *memory, u64 size)
{
    const struct window_header *header = memory;

    if (size < WINDOW_MIN_SIZE || load(&header->magic) != WINDOW_MAGIC)
        return false;

    u64 used = load(&header->size);
    if (used < WINDOW_MIN_SIZE || used > size)
        return false;
    lay_out(window, memory, used);
    return true;
}

void window_beat(struct window *window)
{
    store(&window->header->pulse, window_pulse(window) + 1);
}

u64 window_pulse(const struct window *window)
{
    return load(&window->header->pulse);
}

void window_overwrite(struct window_ring *ring, struct bytes bytes)
{
    u64 written = load(&ring->counts->written);
    u64 offset = written % ring->size;
    size_t before_wrap = MIN(bytes.size, ring->size - offset);

    memcpy(ring->data + offset, bytes.data, before_wrap);
    memcpy(ring->data, bytes.data + before_wrap, bytes.size - before_wrap);
    store(&ring->counts->written, written + bytes.size);
}

bool window_write(struct window_ring *ring, struct bytes bytes)
{
    u64 unread = load(&ring->counts->written) - load(&ring->counts->read);

    if (unread > ring->size - bytes.size)
        return false;
    window_overwrite(ring, bytes);
    return true;
}

size_t window_read(struct window_ring *ring, u8 *out, size_t capacity)
{
    u64 written = load(&ring->counts->written);
    u64 unread = written - load(&ring->counts->read);

    if (!unread)
        return 0;
    unread = MIN(unread, ring->size);

    u64 offset = (written - unread) % ring->size;
    size_t size = MIN(unread, capacity);
    size_t before_wrap = MIN(size, ring->size - offset);

    memcpy(out, ring->data + offset, before_wrap);
    memcpy(out + before_wrap, ring->data, size - before_wrap);
    store(&ring->counts->read, written - unread + size);
    return size;
}

void window_rewind(struct window_ring *ring)
{
    u64 written = load(&ring->counts->written);

    store(&ring->counts->read, written - MIN(written, ring->size));
}
