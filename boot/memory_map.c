#include "boot/memory_map.h"

#define SPARE_DESCRIPTORS 64
#define VIDEO_RAM         0xa0000
#define EXIT_ATTEMPTS     16
#define FIRMWARE_PAGES    (16 * MIB / EFI_PAGE_SIZE) /* for its drivers' buffers */
#define LOWEST_CLAIM      (32 * MIB) /* U-Boot has live data below, which its map calls free */
#define SPECIAL_PURPOSE   0x40000    /* RAM that is set aside for a device or an application */

static EFI_STATUS read_map(EFI_BOOT_SERVICES *services, struct memory_map *map)
{
    UINT32 version;

    map->size = map->capacity;
    return services->GetMemoryMap(&map->size, (EFI_MEMORY_DESCRIPTOR *)map->descriptors, &map->key,
                                  &map->descriptor_size, &version);
}

bool memory_map_open(EFI_BOOT_SERVICES *services, struct memory_map *map)
{
    *map = (struct memory_map){.descriptor_size = sizeof(EFI_MEMORY_DESCRIPTOR)};
    if (read_map(services, map) != EFI_BUFFER_TOO_SMALL)
        return false;
    map->capacity = map->size + SPARE_DESCRIPTORS * map->descriptor_size;
    return services->AllocatePool(EfiLoaderData, map->capacity, (void **)&map->descriptors) ==
               EFI_SUCCESS &&
           read_map(services, map) == EFI_SUCCESS;
}

/* The firmware's descriptors may be longer than ours. */
static const EFI_MEMORY_DESCRIPTOR *descriptor_at(const struct memory_map *map, size_t index)
{
    size_t offset = index * map->descriptor_size;

    return offset < map->size ? (const void *)(map->descriptors + offset) : NULL;
}

static struct boot_range range_of(const struct memory_map *map,
                                  const EFI_MEMORY_DESCRIPTOR *descriptor)
{
    u32 type = descriptor->Type;
    bool is_of_services = type == EfiBootServicesCode || type == EfiBootServicesData;
    struct boot_range range = {
        .start = descriptor->PhysicalStart,
        .end = descriptor->PhysicalStart + descriptor->NumberOfPages * EFI_PAGE_SIZE,
        .kind = BOOT_MEMORY_RESERVED,
    };

    if (type == EfiLoaderCode || type == EfiLoaderData)
        range.kind = BOOT_MEMORY_LOADER;
    else if ((type == EfiConventionalMemory || (is_of_services && !map->firmware_stays)) &&
             !(descriptor->Attribute & SPECIAL_PURPOSE))
        range.kind = BOOT_MEMORY_FREE;
    return range;
}

u64 memory_map_top(const struct memory_map *map)
{
    const EFI_MEMORY_DESCRIPTOR *descriptor;
    u64 top = 0;

    for (size_t i = 0; (descriptor = descriptor_at(map, i)); i++) {
        struct boot_range range = range_of(map, descriptor);

        if (range.kind != BOOT_MEMORY_RESERVED || descriptor->Type == EfiACPIReclaimMemory ||
            descriptor->Type == EfiACPIMemoryNVS)
            top = MAX(top, range.end);
    }
    return top;
}

u64 memory_map_free_size(const struct memory_map *map)
{
    const EFI_MEMORY_DESCRIPTOR *descriptor;
    u64 size = 0;

    for (size_t i = 0; (descriptor = descriptor_at(map, i)); i++) {
        if (descriptor->Type == EfiConventionalMemory)
            size += descriptor->NumberOfPages * EFI_PAGE_SIZE;
    }
    return size;
}

/* A timer event in the firmware can change the map at any moment, which makes our key stale. */
bool memory_map_leave_firmware(EFI_BOOT_SERVICES *services, EFI_HANDLE image,
                               struct memory_map *map)
{
    for (int attempt = 0; attempt < EXIT_ATTEMPTS; attempt++) {
        if (read_map(services, map) != EFI_SUCCESS)
            return false;

        EFI_STATUS status = services->ExitBootServices(image, map->key);
        if (status != EFI_INVALID_PARAMETER)
            return status == EFI_SUCCESS;
    }
    return false;
}

static struct boot_range lowest_range_from(const struct memory_map *map, u64 address)
{
    const EFI_MEMORY_DESCRIPTOR *descriptor;
    struct boot_range lowest = {0};

    for (size_t i = 0; (descriptor = descriptor_at(map, i)); i++) {
        struct boot_range range = range_of(map, descriptor);

        if (range.start >= address && range.end > range.start &&
            (!lowest.end || range.start < lowest.start))
            lowest = range;
    }
    return lowest;
}

/* Some firmware keeps all low memory until it is left. 0 if none is free even then. */
static u64 last_free_low_page(const struct boot_info *boot)
{
    u64 page = 0;

    for (size_t i = 0; i < boot->range_count && boot->ranges[i].start < VIDEO_RAM; i++) {
        if (boot->ranges[i].kind == BOOT_MEMORY_FREE)
            page = MIN(boot->ranges[i].end, VIDEO_RAM) - EFI_PAGE_SIZE;
    }
    return page;
}

void memory_map_convert(const struct memory_map *map, struct boot_info *boot)
{
    struct boot_range *last = NULL, range;

    while ((range = lowest_range_from(map, last ? last->end : 0)).end) {
        if (last && last->end == range.start && last->kind == range.kind) {
            last->end = range.end;
        } else if (boot->range_count < BOOT_MAX_RANGES) {
            last = &boot->ranges[boot->range_count++];
            *last = range;
        } else {
            break;
        }
    }
    if (!boot->trampoline)
        boot->trampoline = last_free_low_page(boot);
}

/* The firmware may have allocated since the map was read, which it does from the top down. */
static void claim(EFI_BOOT_SERVICES *services, struct boot_range *range)
{
    for (u64 pages = (range->end - range->start) / EFI_PAGE_SIZE; pages; pages = pages * 7 / 8) {
        EFI_PHYSICAL_ADDRESS address = range->start;

        if (services->AllocatePages(AllocateAddress, EfiLoaderData, pages, &address) ==
            EFI_SUCCESS) {
            range->end = range->start + pages * EFI_PAGE_SIZE;
            return;
        }
    }
    range->kind = BOOT_MEMORY_RESERVED;
}

bool memory_map_share_with_firmware(EFI_BOOT_SERVICES *services, struct memory_map *map,
                                    struct boot_info *boot)
{
    EFI_PHYSICAL_ADDRESS share = 4 * GIB - 1; /* some controllers reach no higher */

    /* Its share is taken only while the map is read, so that it does not show as free. */
    if (services->AllocatePages(AllocateMaxAddress, EfiBootServicesData, FIRMWARE_PAGES, &share) !=
        EFI_SUCCESS)
        return false;

    EFI_STATUS status = read_map(services, map);

    services->FreePages(share, FIRMWARE_PAGES);
    if (status != EFI_SUCCESS)
        return false;
    map->firmware_stays = true;
    memory_map_convert(map, boot);
    for (size_t i = 0; i < boot->range_count; i++) {
        struct boot_range *range = &boot->ranges[i];

        if (range->kind == BOOT_MEMORY_FREE && range->end <= LOWEST_CLAIM)
            range->kind = BOOT_MEMORY_RESERVED;
        if (range->kind == BOOT_MEMORY_FREE) {
            range->start = MAX(range->start, LOWEST_CLAIM);
            claim(services, range);
        }
    }
    return true;
}
