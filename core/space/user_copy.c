#include "core/space/user_copy.h"

#include "arch/paging.h"
#include "core/space/user_pages.h"
#include "lib/string.h"

static size_t within_page(u64 address, size_t size)
{
    return MIN(size, PAGE_SIZE - address % PAGE_SIZE);
}

bool copy_from_space(struct space *space, void *to, u64 from, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        const u8 *source = user_pages_reach(space, from + done, MAPPING_READ);

        if (!source)
            return false;
        part = within_page(from + done, size - done);
        memcpy((u8 *)to + done, source, part);
    }
    return true;
}

bool copy_to_space(struct space *space, u64 to, const void *from, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        u8 *target = user_pages_reach(space, to + done, MAPPING_WRITE);

        if (!target)
            return false;
        part = within_page(to + done, size - done);
        if (from)
            memcpy(target, (const u8 *)from + done, part);
        else
            memset(target, 0, part);
    }
    return true;
}

s64 copy_text_from_user(char *to, u64 from, size_t capacity)
{
    const u8 *source = NULL;

    for (size_t length = 0; length < capacity; length++) {
        if (!source || (from + length) % PAGE_SIZE == 0)
            source = user_pages_reach(this_space(), from + length, MAPPING_READ);
        if (!source)
            return -1;
        to[length] = (char)*source++;
        if (!to[length])
            return (s64)length;
    }
    to[capacity - 1] = '\0';
    return (s64)capacity;
}
