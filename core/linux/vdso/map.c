#include "core/linux/vdso/map.h"

#include "arch/processor.h"
#include "core/linux/layout.h"
#include "core/linux/mappings.h"
#include "core/linux/vdso/data.h"
#include "core/memory/pages.h"
#include "core/sched/job_clock.h"

/* image.asm */
extern const u8 vdso_image[], vdso_image_end[], vdso_table[], vdso_table_end[];

static struct content code JOB_STATE, data JOB_STATE;

static bool map(struct space *space, struct content *content, u64 start, enum mapping_kind kind,
                unsigned access)
{
    return mappings_map(space, &(struct area){
                                   .start = start,
                                   .end = start + align_up(content->size, PAGE_SIZE),
                                   .content = content,
                                   .kind = (u8)kind,
                                   .access = (u8)access,
                               });
}

bool vdso_create(void)
{
    struct vdso_data facts = {job_clock_scale(), job_clock_wall_offset(), cpu_features.rdtscp};

    content_hold(&code);
    content_hold(&data);
    if (!content_write(&code, 0, (struct bytes){vdso_image, (u64)vdso_image_end - (u64)vdso_image}))
        return false;
    code.written = false;
    code.unwind_table =
        unwind_table_open((struct bytes){vdso_table, (u64)vdso_table_end - (u64)vdso_table});
    return content_write(&data, 0, (struct bytes){(const u8 *)&facts, sizeof(facts)});
}

void vdso_release(void)
{
    if (!code.users)
        return;
    content_release(&code);
    content_release(&data);
}

u64 vdso_map(struct space *space)
{
    u64 start = areas_find_gap(&space->areas, PAGE_SIZE + align_up(code.size, PAGE_SIZE), PAGE_SIZE,
                               LOWEST_MAPPING, MAPPINGS_END);
    bool mapped =
        start && map(space, &data, start, MAPPING_ANONYMOUS, MAPPING_READ) &&
        map(space, &code, start + PAGE_SIZE, MAPPING_VDSO, MAPPING_READ | MAPPING_EXECUTE);

    return mapped ? start + PAGE_SIZE : 0;
}
