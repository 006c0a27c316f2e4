#include "host/report/mem/updates.h"

static u64 *count_in(struct map *map, const struct access *access)
{
    return &map_slot(map, (uintptr_t)access->place, (uintptr_t)access->object)->number;
}

/* Where the processor has followed few of its loads, they cannot stand in for the stores. */
static bool are_alike(u64 loads, u64 stores)
{
    return loads && stores && loads <= 2 * stores && stores <= 2 * loads;
}

size_t merge_updates(struct access *accesses, size_t count)
{
    struct map loads = {0}, stores = {0};
    size_t kept = 0;

    for (size_t i = 0; i < count; i++)
        ++*count_in(accesses[i].load ? &loads : &stores, &accesses[i]);
    for (size_t i = 0; i < count; i++) {
        struct access access = accesses[i];
        bool is_update =
            access.object && are_alike(*count_in(&loads, &access), *count_in(&stores, &access));

        access.store |= is_update;
        if (access.load || !is_update)
            accesses[kept++] = access;
    }
    free(loads.entries);
    free(stores.entries);
    return kept;
}
