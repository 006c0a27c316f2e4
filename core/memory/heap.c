/* Sizes are powers of two. A page holds objects of one size, which its label names. */

#include "core/memory/heap.h"

#include "arch/spinlock.h"
#include "lib/string.h"

#define SMALLEST_SHIFT 4
#define PAGE_SHIFT     12

struct free_object {
    struct free_object *next;
};

static struct spinlock lock;
static struct free_object *free_objects[PAGE_SHIFT] JOB_STATE;

static unsigned shift_for(size_t size)
{
    return size <= BIT(SMALLEST_SHIFT) ? SMALLEST_SHIFT : 64 - (unsigned)__builtin_clzll(size - 1);
}

static u8 *take_block(unsigned shift)
{
    u64 size = MAX(BIT(shift), PAGE_SIZE);
    /* A large object is there because the program asked for much: it cannot have the reserve. */
    u64 address = pages_take(size, size > 64 * KIB ? PAGES_FOR_PROGRAM : PAGES_FOR_KERNEL, 0);

    if (!address)
        return NULL;
    *page_label(address) = (u8)shift;
    return direct_map(address);
}

static void push(void *object, unsigned shift)
{
    ((struct free_object *)object)->next = free_objects[shift];
    free_objects[shift] = object;
}

static void *take_small(unsigned shift)
{
    spin_lock(&lock);
    if (!free_objects[shift]) {
        u8 *page = take_block(shift);

        for (u64 offset = 0; page && offset < PAGE_SIZE; offset += BIT(shift))
            push(page + offset, shift);
    }

    struct free_object *object = free_objects[shift];
    if (object)
        free_objects[shift] = object->next;
    spin_unlock(&lock);
    return object;
}

void *heap_alloc(size_t size)
{
    if (size > MAX_ALLOCATION)
        return NULL;

    unsigned shift = shift_for(size);
    void *object = shift < PAGE_SHIFT ? take_small(shift) : take_block(shift);
    return object ? memset(object, 0, size) : NULL;
}

void heap_free(void *object)
{
    if (!object)
        return;

    unsigned shift = *page_label(physical_address(object));
    if (shift >= PAGE_SHIFT) {
        pages_release(physical_address(object), BIT(shift));
        return;
    }
    spin_lock(&lock);
    push(object, shift);
    spin_unlock(&lock);
}

bool heap_has_plenty(void)
{
    return pages_free_bytes() > KERNEL_RESERVE;
}
