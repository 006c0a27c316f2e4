#include "core/linux/vdso/map.h"

#include "arch/processor.h"
#include "core/base/clock.h"
#include "core/linux/layout.h"
#include "core/linux/vdso/data.h"
#include "core/memory/pages.h"
#include "core/space/space.h"

/* image.asm */
extern const u8 vdso_image[], vdso_image_end[];

static struct content code JOB_STATE, data JOB_STATE;

static bool map(struct content *content, u64 start, enum mapping_kind kind, unsigned access)
{
    return space_map(&(struct area){
        .start = start,
        .end = start + align_up(content->size, PAGE_SIZE),
        .content = content,
        .kind = (u8)kind,
        .access = (u8)access,
    });
}

u64 vdso_map(void)
{
    struct vdso_data facts = {clock_scale(), clock_wall_offset(), cpu_features.rdtscp};
    struct bytes image = {vdso_image, (u64)vdso_image_end - (u64)vdso_image};
    u64 start = areas_find_gap(PAGE_SIZE + align_up(image.size, PAGE_SIZE), PAGE_SIZE,
                               LOWEST_MAPPING, MAPPINGS_END);
    bool mapped = start && content_write(&code, 0, image) &&
                  content_write(&data, 0, (struct bytes){(const u8 *)&facts, sizeof(facts)}) &&
                  map(&data, start, MAPPING_ANONYMOUS, MAPPING_READ) &&
                  map(&code, start + PAGE_SIZE, MAPPING_VDSO, MAPPING_READ | MAPPING_EXECUTE);

    return mapped ? start + PAGE_SIZE : 0;
}
