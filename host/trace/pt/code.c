#include "host/trace/pt/code.h"

#include <Zydis/Zydis.h>
#include <intel-pt.h>
#include <unistd.h>

#include "host/util/log.h"
#include "host/util/mapped_file.h"

/* libipt reads code quickly only from a file, and the trace may hold the only copy. */
struct code_file {
    int descriptor;
    const char *path;
    u8 *instruction_sizes;
};

struct code_library {
    struct trace *trace;
    struct pt_image_section_cache *sections;
    struct map files; /* by segment */
    ARRAY(struct code_image *) images;

    ARRAY(const struct mapping *) mappings; /* in order of time */
    size_t applied;                         /* how many of them are in `draft` */
    struct code_image draft;
    bool has_changed;
};

struct code_library *code_library_new(struct trace *trace)
{
    struct code_library *library = xcalloc(1, sizeof(*library));

    library->trace = trace;
    /* With no limit, libipt forgets what it has learnt of a section between two decoders. */
    if (!(library->sections = pt_iscache_alloc(NULL)) ||
        pt_iscache_set_limit(library->sections, UINT64_MAX) < 0)
        fail("there is no memory for a PT decoder");
    return library;
}

void code_library_free(struct code_library *library)
{
    pt_iscache_free(library->sections);
    for (size_t i = 0; i < library->files.capacity; i++) {
        struct code_file *file = library->files.entries[i].value.pointer;

        if (file) {
            close(file->descriptor);
            free(file->instruction_sizes);
        }
    }
    for (size_t i = 0; i < library->images.count; i++) {
        free(library->images.items[i]->ranges.items);
        free(library->images.items[i]);
    }
    free(library->files.entries);
    free(library->images.items);
    free(library->mappings.items);
    free(library->draft.ranges.items);
    free(library);
}

static const struct code_file *file_of(struct code_library *library, const struct segment *segment)
{
    union map_value *slot = map_slot(&library->files, (uintptr_t)segment, 0);
    struct pool *pool = &library->trace->pool;

    if (!slot->pointer) {
        struct code_file *file = slot->pointer = pool_alloc(pool, sizeof(*file));

        file->descriptor = memory_file("code", segment->code, segment->code.size);
        file->path = pool_printf(pool, "/proc/self/fd/%d", file->descriptor);
        file->instruction_sizes = xcalloc(segment->code.size, 1);
    }
    return slot->pointer;
}

/* Adds `size` bytes of the segment, from `skipped` on, at `start`. */
static void add_range(struct code_library *library, struct object *object,
                      const struct segment *segment, struct code_range range, u64 skipped)
{
    const struct code_file *file = file_of(library, segment);

    range.object = object;
    range.object_address = segment->address + skipped;
    range.bytes = segment->code.data + skipped;
    range.instruction_sizes = file->instruction_sizes + skipped;
    range.section =
        pt_iscache_add_file(library->sections, file->path, skipped, range.size, range.start);
    if (range.section < 0)
        fail("cannot hand the code of %s to libipt: %s; check that /proc is mounted", object->path,
             pt_errstr(pt_errcode(range.section)));
    *array_push(&library->draft.ranges) = range;
    library->has_changed = true;
}

static void add_mapping(struct code_library *library, const struct mapping *mapping)
{
    const struct object_tables *tables = object_tables(mapping->object);

    for (size_t i = 0; i < tables->segments.count; i++) {
        const struct segment *segment = &tables->segments.items[i];
        u64 first = MAX(segment->offset, mapping->offset);
        u64 in_segment = first - segment->offset, in_mapping = first - mapping->offset;

        if (in_segment < segment->code.size && in_mapping < mapping->size)
            add_range(library, mapping->object, segment,
                      (struct code_range){
                          .start = mapping->start + in_mapping,
                          .size = MIN(segment->code.size - in_segment, mapping->size - in_mapping),
                      },
                      in_segment);
    }
}

static void add_kernel(struct code_library *library)
{
    struct object *kernel = trace_kernel(library->trace);
    const struct segment *text = first_code_segment(object_tables(kernel));

    if (text && text->code.size && text->address + text->code.size > text->address)
        add_range(library, kernel, text,
                  (struct code_range){.start = text->address, .size = text->code.size}, 0);
}

static void keep_part(struct code_library *library, const struct code_range *range, u64 start,
                      u64 end)
{
    u64 address = range->object_address + (start - range->start);
    const struct segment *segment = segment_find(&range->object->tables, address);

    if (start < end && segment && address - segment->address + (end - start) <= segment->code.size)
        add_range(library, range->object, segment,
                  (struct code_range){.start = start, .size = end - start},
                  address - segment->address);
}

static void remove_code(struct code_library *library, u64 start, u64 end)
{
    struct code_image *draft = &library->draft;

    for (size_t i = draft->ranges.count; i--;) {
        struct code_range range = draft->ranges.items[i];

        if (range.start >= end || range.start + range.size <= start)
            continue;
        draft->ranges.items[i] = draft->ranges.items[--draft->ranges.count];
        library->has_changed = true;
        keep_part(library, &range, range.start, start);
        keep_part(library, &range, end, range.start + range.size);
    }
}

static int compare_mappings(const void *first, const void *second)
{
    const struct mapping *one = *(const struct mapping *const *)first;
    const struct mapping *other = *(const struct mapping *const *)second;

    return order_of(one->time, other->time) ?: order_of(one->id, other->id);
}

static void start_over(struct code_library *library)
{
    const struct mappings *known = &library->trace->mappings;

    while (library->mappings.count < known->all.count) {
        const struct mapping *next = known->all.items[library->mappings.count];

        *array_push(&library->mappings) = next;
    }
    array_sort(&library->mappings, compare_mappings);
    library->applied = library->draft.ranges.count = 0;
    library->has_changed = true;
    if (library->trace->pt_setup.control & RTIT_CTL_OS)
        add_kernel(library);
}

static void publish_draft(struct code_library *library)
{
    struct code_image *image = xcalloc(1, sizeof(*image));

    image->sections = library->sections;
    for (size_t i = 0; i < library->draft.ranges.count; i++)
        *array_push(&image->ranges) = library->draft.ranges.items[i];
    ranges_sort(&image->ranges);
    *array_push(&library->images) = image;
    library->has_changed = false;
}

const struct code_image *code_image_at(struct code_library *library, u64 time)
{
    if (!library->images.count || library->mappings.count != library->trace->mappings.all.count ||
        (library->applied && library->mappings.items[library->applied - 1]->time > time))
        start_over(library);
    for (; library->applied < library->mappings.count; library->applied++) {
        const struct mapping *mapping = library->mappings.items[library->applied];

        if (mapping->time > time)
            break;
        remove_code(library, mapping->start, mapping->start + mapping->size);
        if (mapping->kind != MAPPING_NONE && mapping->access & MAPPING_EXECUTE)
            add_mapping(library, mapping);
    }
    if (library->has_changed)
        publish_draft(library);
    return library->images.items[library->images.count - 1];
}

const struct symbol *code_symbol_at(const struct code_range *range, u64 address)
{
    return range ? symbol_find(&range->object->tables.functions,
                               address - range->start + range->object_address)
                 : NULL;
}

static u8 measure_instruction(struct bytes code)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(
            ZydisDecoderDecodeInstruction(&decoder, NULL, code.data, code.size, &instruction)))
        return 1;
    return instruction.length;
}

unsigned code_instruction_size(const struct code_range *range, u64 address)
{
    if (!range || address - range->start >= range->size)
        return 1;

    u64 offset = address - range->start;
    u8 *size = &range->instruction_sizes[offset];

    if (!*size)
        *size = measure_instruction((struct bytes){range->bytes + offset, range->size - offset});
    return *size;
}
