#include "core/space/code_origin.h"

#include "arch/paging.h"
#include "lib/string.h"

static bool may_be_copy(const struct area *area)
{
    return !area->content && (area->access & (MAPPING_EXECUTE | MAPPING_WRITE)) == MAPPING_EXECUTE;
}

static bool starts_like(const struct space *space, const struct area *area,
                        const struct content *content, u64 offset)
{
    const u8 *page = paging_user_page(space->root, area->start);
    struct bytes original = content_piece(content, offset);

    return page && original.size == PAGE_SIZE && memcmp(page, original.data, PAGE_SIZE) == 0;
}

/* The rest of the file is still mapped just below the copy, and tells what used to be there. */
struct code_origin code_origin_of(const struct space *space, const struct area *area)
{
    const struct code_origin own = {area->content, area->offset, area->kind};
    const struct area *below = may_be_copy(area) ? area_at(&space->areas, area->start - 1) : NULL;

    if (!below || below->kind != MAPPING_FILE || !content_unwind_table(below->content))
        return own;

    /* Two segments may share a page of the file, which is then mapped twice. */
    for (u64 shared = 0; shared <= PAGE_SIZE; shared += PAGE_SIZE) {
        u64 offset = below->offset + (below->end - below->start) - shared;

        if (starts_like(space, area, below->content, offset))
            return (struct code_origin){below->content, offset, MAPPING_FILE};
    }
    return own;
}
