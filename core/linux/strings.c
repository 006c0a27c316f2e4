#include "core/linux/strings.h"

#include "core/memory/heap.h"
#include "lib/string.h"

bool strings_append(struct string_block *block, struct bytes piece)
{
    size_t needed = block->size + piece.size + 1;

    if (needed > block->capacity) {
        char *larger = heap_grow(block->data, block->size, 2 * needed);

        if (!larger)
            return false;
        block->data = larger;
        block->capacity = 2 * needed;
    }
    if (piece.size)
        memcpy(block->data + block->size, piece.data, piece.size);
    block->size += piece.size;
    return true;
}

size_t strings_count(const struct string_block *block)
{
    size_t count = 0;

    for (size_t at = 0; at < block->size; at += strlen(block->data + at) + 1)
        count++;
    return count;
}

void strings_free(struct string_block *block)
{
    heap_free(block->data);
    *block = (struct string_block){0};
}
