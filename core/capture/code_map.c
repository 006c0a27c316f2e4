#include "core/capture/code_map.h"

#include "core/capture/python.h"
#include "core/memory/heap.h"
#include "core/space/code_origin.h"
#include "core/space/tlb.h"

/* It holds each file, whose table the NMI handler may still read after the area has gone. */
struct code_map {
    struct unwind_code code;
    struct content **files;
    struct unwind_mapping mappings[];
};

static u64 last_generation = 1; /* that of a space with no code */

static size_t count_code(const struct space *space)
{
    size_t count = 0;

    for_each_area(area, &space->areas, 0, USER_END)
        count += (area->access & MAPPING_EXECUTE) != 0;
    return count;
}

static struct code_map *build(const struct space *space, u64 program_entry, u64 loader_entry)
{
    size_t count = count_code(space), done = 0;
    struct code_map *map = heap_alloc(
        sizeof(*map) + count * (sizeof(struct unwind_mapping) + sizeof(struct content *)));

    if (!map)
        return NULL;
    map->code = (struct unwind_code){++last_generation, map->mappings, count,
                                     program_entry,     loader_entry,  space->root};
    map->files = (struct content **)(map->mappings + count);
    for_each_area(area, &space->areas, 0, USER_END) {
        if (!(area->access & MAPPING_EXECUTE))
            continue;

        struct code_origin origin = code_origin_of(space, area);

        content_hold(origin.content);
        map->files[done] = origin.content;
        map->mappings[done++] = (struct unwind_mapping){
            .start = area->start,
            .end = area->end,
            .file_offset = origin.offset,
            .table = origin.content ? content_unwind_table(origin.content) : NULL,
        };
    }
    return map;
}

static void discard(const struct unwind_code *code)
{
    if (code == empty_space.code)
        return;

    struct code_map *map = container_of(code, struct code_map, code);
    for (size_t i = 0; i < code->mapping_count; i++)
        content_release(map->files[i]);
    heap_free(map);
}

void code_map_set_entries(struct space *space, u64 program_entry, u64 loader_entry)
{
    const struct unwind_code *old = space->code;
    const struct code_map *map = build(space, program_entry, loader_entry);

    publish(space->code, map ? &map->code : empty_space.code);
    python_find(space);
    publish(space->walk, recorder_walk_for(space));
    tlb_interrupt_all(space);
    discard(old);
}

void code_map_update(struct space *space)
{
    code_map_set_entries(space, space->code->program_entry, space->code->loader_entry);
}

void code_map_free(struct space *space)
{
    discard(space->code);
    space->code = empty_space.code;
}

const u8 *code_map_read_page(const void *memory, u64 page)
{
    return memory ? paging_user_page(memory, page) : NULL;
}
