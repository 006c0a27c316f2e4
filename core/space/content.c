#include "core/space/content.h"

#include "core/base/cpu.h"
#include "core/memory/heap.h"
#include "lib/string.h"

static void free_lone_content(struct content *content)
{
    heap_free(content);
}

struct content *content_create(u64 size)
{
    struct content *content = heap_has_plenty() ? heap_alloc(sizeof(*content)) : NULL;

    if (content)
        *content = (struct content){
            .size = size, .users = 1, .written = true, .destroy = free_lone_content};
    return content;
}

struct bytes content_hash(const struct content *content)
{
    return (struct bytes){content->hash, content->has_hash && !content->written ? HASH_SIZE : 0};
}

const struct unwind_table *content_unwind_table(const struct content *content)
{
    return content->written ? NULL : content->unwind_table;
}

u64 content_find_page(const struct content *content, u64 offset)
{
    return offset / PAGE_SIZE < content->capacity ? content->pages[offset / PAGE_SIZE] : 0;
}

u64 content_hole_at(const struct content *content, u64 offset)
{
    size_t index = offset / PAGE_SIZE;

    while (index < content->capacity && !content->pages[index])
        index++;

    u64 end = index < content->capacity ? MIN(index * PAGE_SIZE, content->size) : content->size;
    return end > offset ? end - offset : 0;
}

static bool make_room(struct content *content, size_t index)
{
    size_t capacity = MAX(content->capacity, 2);

    if (!heap_has_plenty())
        return false;
    while (capacity <= index)
        capacity *= 2;

    u64 *pages = heap_grow(content->pages, content->capacity * sizeof(u64), capacity * sizeof(u64));
    if (pages) {
        content->pages = pages;
        content->capacity = capacity;
    }
    return pages != NULL;
}

u64 content_make_page(struct content *content, u64 offset)
{
    size_t index = offset / PAGE_SIZE;

    if (offset >= MAX_CONTENT_SIZE || (index >= content->capacity && !make_room(content, index)))
        return 0;
    if (!content->pages[index]) {
        const struct cpu *cpu = this_cpu();
        void *page = pages_alloc(PAGE_SIZE, PAGES_FOR_PROGRAM, cpu->runs_program ? cpu->node : 0);

        content->pages[index] = page ? physical_address(page) : 0;
    }
    return content->pages[index];
}

bool content_write(struct content *content, u64 offset, struct bytes data)
{
    for (size_t done = 0; done < data.size;) {
        u64 page = content_make_page(content, offset);
        size_t size = MIN(data.size - done, PAGE_SIZE - offset % PAGE_SIZE);

        if (!page)
            return false;
        memcpy(direct_map(page + offset % PAGE_SIZE), data.data + done, size);
        done += size;
        offset += size;
        content->size = MAX(content->size, offset);
    }
    return true;
}

struct bytes content_piece(const struct content *content, u64 offset)
{
    static const u8 zeros[PAGE_SIZE];
    u64 page = content_find_page(content, offset);

    if (offset >= content->size)
        return (struct bytes){0};
    return (struct bytes){page ? direct_map(page + offset % PAGE_SIZE) : zeros,
                          MIN(content->size - offset, PAGE_SIZE - offset % PAGE_SIZE)};
}

bool content_read(const struct content *content, u64 offset, void *to, size_t size)
{
    for (size_t done = 0; done < size;) {
        struct bytes piece = content_piece(content, offset + done);

        if (!piece.size)
            return false;
        piece.size = MIN(piece.size, size - done);
        memcpy((u8 *)to + done, piece.data, piece.size);
        done += piece.size;
    }
    return true;
}

u64 content_copy(struct content *to, u64 to_offset, const struct content *from, u64 from_offset,
                 u64 size)
{
    u64 done = 0;

    while (done < size) {
        struct bytes piece = content_piece(from, from_offset + done);

        piece.size = MIN(piece.size, size - done);
        if (!content_find_page(from, from_offset + done) && to_offset + done >= to->size)
            to->size = to_offset + done + piece.size; /* a hole stays one */
        else if (!content_write(to, to_offset + done, piece))
            break;
        done += piece.size;
    }
    return done;
}

void content_resize(struct content *content, u64 size)
{
    u64 last = content_find_page(content, size);

    if (last && size < content->size && size % PAGE_SIZE)
        memset(direct_map(last + size % PAGE_SIZE), 0, PAGE_SIZE - size % PAGE_SIZE);
    for (size_t i = align_up(size, PAGE_SIZE) / PAGE_SIZE; i < content->capacity; i++) {
        if (content->pages[i])
            pages_release(content->pages[i], PAGE_SIZE);
        content->pages[i] = 0;
    }
    content->size = size;
}

void content_hold(struct content *content)
{
    if (content)
        content->users++;
}

void content_release(struct content *content)
{
    if (!content || --content->users)
        return;
    content_resize(content, 0);
    heap_free(content->pages);
    content->pages = NULL;
    content->capacity = 0;
    pages_free(content->unwind_memory, content->unwind_size);
    if (content->destroy)
        content->destroy(content);
}
