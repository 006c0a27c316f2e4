/* Sizes are powers of two. A page holds objects of one size, which its label names. */

#include "core/memory/heap.h"

#include "arch/spinlock.h"
#include "lib/list.h"
#include "lib/string.h"

#define SMALLEST_SHIFT 5
#define PAGE_SHIFT     12

_Static_assert(sizeof(struct list_link) <= BIT(SMALLEST_SHIFT), "a free object holds its link");

/* One empty page of each size is kept, or an object that comes and goes would cost a page each
 * time. */
struct size_class {
    struct list free_objects;
    u8 *empty_page;
};

static struct spinlock lock;
static struct size_class classes[PAGE_SHIFT] JOB_STATE;

static unsigned shift_for(size_t size)
{
    return size <= BIT(SMALLEST_SHIFT) ? SMALLEST_SHIFT : 64 - (unsigned)__builtin_clzll(size - 1);
}

static struct page_label *label_of(const void *object)
{
    return page_label(physical_address(object));
}

static u8 *page_of(const void *object)
{
    return (u8 *)align_down((u64)object, PAGE_SIZE);
}

static u8 *take_block(unsigned shift)
{
    u64 size = MAX(BIT(shift), PAGE_SIZE);
    /* A large object is there because the program asked for much: it cannot have the reserve. */
    u64 address = pages_take(size, size > 64 * KIB ? PAGES_FOR_PROGRAM : PAGES_FOR_KERNEL, 0);

    if (!address)
        return NULL;
    *page_label(address) = (struct page_label){.object_shift = (u8)shift};
    return direct_map(address);
}

static void add_page(unsigned shift)
{
    u8 *page = take_block(shift);

    for (u64 offset = 0; page && offset < PAGE_SIZE; offset += BIT(shift))
        list_append(&classes[shift].free_objects, (struct list_link *)(page + offset));
}

static void drop_empty_page(unsigned shift)
{
    u8 *page = classes[shift].empty_page;

    for (u64 offset = 0; page && offset < PAGE_SIZE; offset += BIT(shift))
        list_remove((struct list_link *)(page + offset));
    pages_free(page, PAGE_SIZE);
    classes[shift].empty_page = NULL;
}

static void *take_small(unsigned shift)
{
    struct size_class *class = &classes[shift];

    spin_lock(&lock);
    if (!class->free_objects.last)
        add_page(shift);

    struct list_link *object = class->free_objects.last;
    if (object) {
        list_remove(object);
        label_of(object)->objects_in_use++;
        if (page_of(object) == class->empty_page)
            class->empty_page = NULL;
    }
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

    struct page_label *label = label_of(object);
    unsigned shift = label->object_shift;
    if (shift >= PAGE_SHIFT) {
        pages_free(object, BIT(shift));
        return;
    }
    spin_lock(&lock);
    list_append(&classes[shift].free_objects, object);
    if (--label->objects_in_use == 0) {
        drop_empty_page(shift);
        classes[shift].empty_page = page_of(object);
    }
    spin_unlock(&lock);
}

void *heap_grow(void *object, size_t old_size, size_t new_size)
{
    void *larger = heap_alloc(new_size);

    if (larger && object) {
        memcpy(larger, object, old_size);
        heap_free(object);
    }
    return larger;
}

char *heap_copy_text(struct bytes text)
{
    char *copy = heap_alloc(text.size + 1);

    if (copy && text.size)
        memcpy(copy, text.data, text.size);
    return copy;
}

bool heap_has_plenty(void)
{
    return pages_free_bytes() > KERNEL_RESERVE;
}

void heap_trim(void)
{
    spin_lock(&lock);
    for (unsigned shift = SMALLEST_SHIFT; shift < PAGE_SHIFT; shift++)
        drop_empty_page(shift);
    spin_unlock(&lock);
}
