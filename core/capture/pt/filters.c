#include "core/capture/pt/filters.h"

#include "core/capture/probes/probes.h"
#include "core/link/notes.h"
#include "core/memory/heap.h"
#include "lib/string.h"

struct filter {
    u64 start, size; /* a size of 0 for a range that waits for its file */
    bool is_in_file;
    u8 hash[HASH_SIZE];
};

/* Slices that are not yet sent point to these, so they last for the job. Equal ones are shared. */
struct kept_settings {
    struct pt_settings settings;
    struct list_link link;
};

static struct filter filters[PT_MAX_RANGES] JOB_STATE;
static struct list all_kept JOB_STATE;

/* PT_MAX_RANGES if there is none. */
static u64 take_free_range(u64 *control, u64 like)
{
    u64 range = 0;

    while (range < PT_MAX_RANGES && *control & RTIT_CTL_ADDR_CFG(range))
        range++;
    if (range < PT_MAX_RANGES)
        *control = rtit_with(*control, RTIT_CTL_ADDR_CFG(range),
                             rtit_get(*control, RTIT_CTL_ADDR_CFG(like)));
    return range;
}

static bool is_in_one_half(u64 first, u64 last)
{
    return first <= last && (last < USER_END || first >= KERNEL_HALF_START);
}

static bool is_same(const struct filter *one, const struct filter *other)
{
    return one->start == other->start && one->size == other->size &&
           !memcmp(one->hash, other->hash, HASH_SIZE);
}

const struct failure *pt_filters_add(const struct pt_filter_message *message, u64 *control)
{
    struct filter filter = {message->start, message->size, message->hash.size == HASH_SIZE, {0}};
    u64 range = message->range;

    if (range >= PT_MAX_RANGES || !filter.size ||
        !is_in_one_half(filter.start, filter.start + filter.size - 1))
        return refuse("--filter 0x%lx/0x%lx is no range of canonical addresses; correct it",
                      filter.start, filter.size);
    if (filter.is_in_file)
        memcpy(filter.hash, message->hash.data, HASH_SIZE);
    if (filters[range].size && !is_same(&filters[range], &filter))
        range = control ? take_free_range(control, range) : PT_MAX_RANGES;
    if (range < PT_MAX_RANGES)
        filters[range] = filter;
    else
        run_warn("a --filter names more functions than it has address ranges, and covers only the "
                 "first; name the file with FUNCTION@FILE");
    return NULL;
}

static struct pt_range range_at(u64 address, u64 size)
{
    return (struct pt_range){address, address + size - 1};
}

void pt_filters_begin(struct pt_settings *settings)
{
    for (size_t i = 0; i < PT_MAX_RANGES; i++) {
        if (filters[i].size && !filters[i].is_in_file)
            settings->ranges[i] = range_at(filters[i].start, filters[i].size);
    }
}

static void follow_file(const struct space *space, const struct filter *filter,
                        struct pt_range *range, u64 start, u64 end)
{
    u64 address =
        probes_locate(space, (struct bytes){filter->hash, HASH_SIZE}, filter->start, start, end);

    if (address)
        *range = range_at(address, MIN(filter->size, USER_END - address));
    else if (range->first >= start && range->first < end)
        *range = (struct pt_range){0};
}

static const struct pt_settings *keep(const struct pt_settings *settings)
{
    list_for_each(struct kept_settings, kept, &all_kept, link) {
        if (!memcmp(kept->settings.ranges, settings->ranges, sizeof(settings->ranges)))
            return &kept->settings;
    }

    struct kept_settings *kept = heap_alloc(sizeof(*kept));
    if (!kept)
        return NULL;
    kept->settings = *settings;
    list_append(&all_kept, &kept->link);
    return &kept->settings;
}

const struct pt_settings *pt_filters_update(const struct space *space,
                                            const struct pt_settings *old, u64 start, u64 end)
{
    struct pt_settings now = *old;

    for (size_t i = 0; i < PT_MAX_RANGES; i++) {
        if (filters[i].is_in_file)
            follow_file(space, &filters[i], &now.ranges[i], start, end);
    }
    return memcmp(now.ranges, old->ranges, sizeof(now.ranges)) ? keep(&now) : old;
}

void pt_filters_release(void)
{
    list_for_each(struct kept_settings, kept, &all_kept, link)
        heap_free(kept);
}
