#include "core/linux/mappings.h"

#include "core/base/clock.h"
#include "core/base/job.h"
#include "core/capture/capture.h"
#include "core/link/outbox.h"
#include "core/linux/fs/node.h"
#include "core/space/code_origin.h"

static bool has_code(const struct space *space, u64 start, u64 end)
{
    for_each_area(area, &space->areas, start, end) {
        if (area->access & MAPPING_EXECUTE)
            return true;
    }
    return false;
}

/* `area` is NULL for a hole. */
static void describe(const struct space *space, const struct area *area, u64 start, u64 end)
{
    if (start >= end)
        return;

    struct code_origin origin =
        area ? code_origin_of(space, area) : (struct code_origin){.kind = MAPPING_NONE};
    struct mapping_message mapping = {
        .time = clock_now(),
        .thread = this_thread()->id,
        .start = start,
        .size = end - start,
        .kind = origin.kind,
        .access = area ? area->access : 0,
        .space = space->id,
    };
    char path[MAX_PATH_SIZE];

    if (origin.content)
        mapping.offset = origin.offset + (start - area->start);
    if (origin.kind == MAPPING_FILE) {
        mapping.path = node_path(node_of(origin.content), path);
        mapping.hash = content_hash(origin.content);
    }
    outbox_describe(&mapping_layout, &mapping);
}

/* After any change to the range. */
static void announce(struct space *space, u64 start, u64 end, bool had_code)
{
    bool is_about_code = had_code || has_code(space, start, end);
    u64 described = start;

    if (!is_about_code && !job.data_mappings)
        return;
    for_each_area(area, &space->areas, start, end) {
        describe(space, NULL, described, MAX(area->start, start));
        described = MIN(area->end, end);
        describe(space, area, MAX(area->start, start), described);
    }
    describe(space, NULL, described, end);
    if (is_about_code)
        thread_fail(capture_code_changed(space, start, end));
}

bool mappings_map(struct space *space, const struct area *area)
{
    bool had_code = has_code(space, area->start, area->end);

    if (!space_map(space, area))
        return false;
    announce(space, area->start, area->end, had_code);
    return true;
}

bool mappings_unmap(struct space *space, u64 start, u64 end)
{
    bool had_code = has_code(space, start, end);

    if (!space_unmap(space, start, end))
        return false;
    announce(space, start, end, had_code);
    return true;
}

bool mappings_protect(struct space *space, u64 start, u64 end, unsigned access)
{
    bool had_code = has_code(space, start, end);

    if (!space_protect(space, start, end, access))
        return false;
    announce(space, start, end, had_code);
    return true;
}

/* The mappings stay, but a page of code takes its probes with it. */
bool mappings_discard(struct space *space, u64 start, u64 end)
{
    if (!space_discard(space, start, end))
        return false;
    if (has_code(space, start, end))
        thread_fail(capture_code_changed(space, start, end));
    return true;
}

bool mappings_move(struct space *space, u64 from, u64 old_size, u64 to, u64 new_size)
{
    bool had_code = has_code(space, from, from + old_size);

    if (!space_move(space, from, old_size, to, new_size))
        return false;
    announce(space, from, from + old_size, had_code);
    announce(space, to, to + new_size, false);
    return true;
}
