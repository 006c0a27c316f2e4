#include "host/trace/spaces.h"

#include <stdlib.h>

struct space *spaces_get(struct spaces *spaces, u64 id)
{
    union map_value *slot = map_slot(&spaces->by_id, id, 0);

    if (!slot->pointer) {
        struct space *space = slot->pointer = xcalloc(1, sizeof(*space));

        *space = (struct space){
            .id = id, .root = space, .revision = ++spaces->revisions, .first_mapped = UINT64_MAX};
        *array_push(&spaces->all) = space;
    }
    return slot->pointer;
}

/* Most children map nothing before they fork again, so a long line of them costs one step. */
static void link_to_elder(struct space *copy)
{
    const struct space *original = copy->original;
    bool has_own = original->first_mapped <= copy->born;

    copy->root = original->root;
    copy->elder = has_own ? original : original->elder;
    copy->inherited_at = has_own ? copy->born : original->inherited_at;
}

/* Visits each original before its copies. */
static struct space *next_descendant(const struct space *top, const struct space *space)
{
    if (space->first_copy)
        return space->first_copy;
    while (space != top && !space->next_copy)
        space = space->original;
    return space == top ? NULL : space->next_copy;
}

/* Only a link that loses frames and repeats them brings news of a time before a known fork. */
static void note_change(struct spaces *spaces, struct space *space, u64 time)
{
    space->revision = ++spaces->revisions;
    if (!space->first_copy || time > space->last_copied)
        return;
    spaces->late_changes++;
    for (struct space *copy = space->first_copy; copy; copy = next_descendant(space, copy)) {
        link_to_elder(copy);
        copy->revision = ++spaces->revisions;
    }
}

bool spaces_copy(struct spaces *spaces, u64 copy_id, u64 original_id, u64 time)
{
    if (original_id >= copy_id || spaces_get(spaces, copy_id)->original)
        return false;

    struct space *copy = spaces_get(spaces, copy_id), *original = spaces_get(spaces, original_id);

    copy->original = original;
    copy->born = time;
    copy->next_copy = original->first_copy;
    original->first_copy = copy;
    original->last_copied = MAX(original->last_copied, time);
    link_to_elder(copy);
    note_change(spaces, copy, 0);
    return true;
}

const struct mapping *spaces_map(struct spaces *spaces, const struct mapping *mapping)
{
    struct space *space = mapping->space;
    const struct mapping *kept = mappings_add(&space->own, mapping);

    *array_push(&spaces->mappings) = kept;
    space->first_mapped = MIN(space->first_mapped, mapping->time);
    note_change(spaces, space, mapping->time);
    return kept;
}

const struct mapping *space_find(const struct space *space, u64 address, u64 time,
                                 struct time_span *holds)
{
    if (!space) {
        if (holds)
            *holds = (struct time_span){0, UINT64_MAX};
        return NULL;
    }

    const struct mapping *found = mappings_find(&space->own, address, time, holds);

    for (; !found && space->elder; space = space->elder)
        found = mappings_find(&space->elder->own, address, space->inherited_at, NULL);
    return found && found->kind != MAPPING_NONE ? found : NULL;
}

void spaces_release(struct spaces *spaces)
{
    for (size_t i = 0; i < spaces->all.count; i++) {
        mappings_release(&spaces->all.items[i]->own);
        free(spaces->all.items[i]);
    }
    free(spaces->all.items);
    free(spaces->mappings.items);
    free(spaces->by_id.entries);
}
