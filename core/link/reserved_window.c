#include "core/link/reserved_window.h"

#include "arch/instructions.h"
#include "lib/string.h"

static bool overlaps(const struct boot_range *range, u64 start, u64 end)
{
    return range->start < end && start < range->end;
}

/* So that the range at `index` ends at `address`, if that lies within it. */
static void split(struct boot_info *boot, size_t index, u64 address)
{
    struct boot_range *range = &boot->ranges[index];

    if (address <= range->start || address >= range->end)
        return;
    memmove(range + 1, range, (boot->range_count++ - index) * sizeof(*range));
    range[0].end = range[1].start = address;
}

bool reserve_range(struct boot_info *boot, u64 start, u64 end)
{
    if (start == end)
        return true;
    if (boot->range_count + 2 > BOOT_MAX_RANGES)
        return false;
    for (size_t i = 0; i < boot->range_count; i++)
        if (boot->ranges[i].kind == BOOT_MEMORY_LOADER && overlaps(&boot->ranges[i], start, end))
            return false;
    for (size_t i = 0; i < boot->range_count; i++) {
        split(boot, i, start);
        split(boot, i, end);
        if (overlaps(&boot->ranges[i], start, end))
            boot->ranges[i].kind = BOOT_MEMORY_RESERVED;
    }
    /* What the firmware wrote there may still be cached, and would land on top of the trace. */
    write_back_caches();
    return true;
}
