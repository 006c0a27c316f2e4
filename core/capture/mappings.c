#include "core/capture/mappings.h"

#include "core/base/clock.h"
#include "core/base/job.h"
#include "core/capture/capture.h"
#include "core/link/outbox.h"
#include "core/linux/fs/node.h"
#include "core/memory/heap.h"
#include "core/sched/thread.h"
#include "core/space/areas.h"
#include "core/space/tlb.h"

static const struct unwind_code no_code = {.generation = 1};
const struct unwind_code *mapped_code;
static struct unwind_code latest JOB_STATE;

void mappings_begin_job(void)
{
    mapped_code = &no_code;
    latest = no_code;
}

static size_t list_code(struct unwind_mapping *mappings)
{
    size_t count = 0;

    for_each_area(area, 0, USER_END) {
        if (!(area->access & MAPPING_EXECUTE))
            continue;
        if (mappings)
            mappings[count] = (struct unwind_mapping){
                .start = area->start,
                .end = area->end,
                .file_offset = area->offset,
                .table =
                    area->kind == MAPPING_FILE ? node_unwind_table(node_of(area->content)) : NULL,
            };
        count++;
    }
    return count;
}

static void republish(void)
{
    const struct unwind_code *old = mapped_code;
    struct unwind_code *code =
        heap_alloc(sizeof(*code) + list_code(NULL) * sizeof(struct unwind_mapping));

    if (code) {
        latest.generation++;
        *code = latest;
        code->mappings = (struct unwind_mapping *)(code + 1);
        code->mapping_count = list_code((struct unwind_mapping *)(code + 1));
    }
    publish(mapped_code, code ? code : &no_code);

    tlb_interrupt_all();
    if (old != &no_code)
        heap_free((void *)old);
}

void mappings_set_entries(u64 program_entry, u64 loader_entry)
{
    latest.program_entry = program_entry;
    latest.loader_entry = loader_entry;
    republish();
}

bool mappings_have_code(u64 start, u64 end)
{
    for_each_area(area, start, end) {
        if (area->access & MAPPING_EXECUTE)
            return true;
    }
    return false;
}

/* `area` is NULL for a hole. */
static void describe(const struct area *area, u64 start, u64 end)
{
    struct mapping_message mapping = {
        .time = clock_now(),
        .thread = this_thread()->id,
        .start = start,
        .size = end - start,
        .kind = area ? area->kind : MAPPING_NONE,
        .access = area ? area->access : 0,
    };
    char path[MAX_PATH_SIZE];

    if (area && area->content)
        mapping.offset = area->offset + (start - area->start);
    if (area && area->kind == MAPPING_FILE) {
        mapping.path = node_path(node_of(area->content), path);
        mapping.hash = node_hash(node_of(area->content));
    }
    if (start < end)
        outbox_describe(&mapping_layout, &mapping);
}

void mappings_announce(u64 start, u64 end, bool had_code)
{
    bool is_about_code = had_code || mappings_have_code(start, end);
    u64 described = start;

    if (!is_about_code && !job.data_mappings)
        return;
    for_each_area(area, start, end) {
        describe(NULL, described, MAX(area->start, start));
        described = MIN(area->end, end);
        describe(area, MAX(area->start, start), described);
    }
    describe(NULL, described, end);
    if (is_about_code) {
        republish();
        thread_fail(capture_code_changed(start, end));
    }
}
