#include "host/trace/pt/code.h"

#include <Zydis/Zydis.h>
#include <intel-pt.h>
#include <sys/resource.h>
#include <unistd.h>

#include "host/trace/pt/generated.h"
#include "host/util/log.h"
#include "host/util/mapped_file.h"

/* libipt reads code quickly only from a file, and the trace may hold the only copy. */
struct code_file {
    int descriptor;
    const char *path;
    u8 *instruction_sizes;
};

struct code_version {
    u64 since;
    const struct code_image *image;
};

/* One space's code over time, worked out as far as it was asked for. */
struct code_history {
    const struct space *elder;              /* the space's, when this began */
    u64 late_changes;                       /* likewise, the trace's */
    ARRAY(const struct mapping *) mappings; /* in order of time */
    size_t applied;
    ARRAY(struct code_version) versions; /* the first is what it began with */
};

struct code_library {
    struct trace *trace;
    struct pt_image_section_cache *sections;
    struct map files;     /* by segment */
    struct map images;    /* by content, so that all who run one program share theirs */
    struct map histories; /* by space */
    struct code_image draft;
    struct generated_code generated;
};

/* A job may have run more programs than the usual limit has descriptors. */
static void allow_many_files(void)
{
    struct rlimit limit;

    if (!getrlimit(RLIMIT_NOFILE, &limit))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

struct code_library *code_library_new(struct trace *trace)
{
    struct code_library *library = xcalloc(1, sizeof(*library));

    allow_many_files();
    library->trace = library->generated.trace = trace;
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
    map_release_arrays(&library->images); /* an image begins with its ranges */
    for (size_t i = 0; i < library->histories.capacity; i++) {
        struct code_history *history = library->histories.entries[i].value.pointer;

        if (history) {
            free(history->mappings.items);
            free(history->versions.items);
        }
    }
    free(library->files.entries);
    free(library->histories.entries);
    free(library->draft.ranges.items);
    generated_code_release(&library->generated);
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

static bool overlaps(const struct code_range *range, u64 start, u64 end)
{
    return range->start < end && range->start + range->size > start;
}

static void remove_code(struct code_library *library, u64 start, u64 end)
{
    struct code_image *draft = &library->draft;

    for (size_t i = draft->ranges.count; i--;) {
        struct code_range range = draft->ranges.items[i];

        if (!overlaps(&range, start, end))
            continue;
        draft->ranges.items[i] = draft->ranges.items[--draft->ranges.count];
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

/* A section's number stands for a part of a file at an address. */
static const struct code_image *publish_draft(struct code_library *library)
{
    struct code_image *draft = &library->draft;
    struct buffer sections = {0};

    ranges_sort(&draft->ranges);
    for (size_t i = 0; i < draft->ranges.count; i++)
        buffer_append(&sections, &draft->ranges.items[i].section, sizeof(int));

    union map_value *slot = map_slot_of_bytes(&library->images, bytes_of_buffer(&sections));
    if (!slot->pointer) {
        struct code_image *image = slot->pointer = xcalloc(1, sizeof(*image));

        image->sections = library->sections;
        image->files = image;
        for (size_t i = 0; i < draft->ranges.count; i++)
            *array_push(&image->ranges) = draft->ranges.items[i];
    }
    free(sections.data);
    draft->ranges.count = 0;
    return slot->pointer;
}

static const struct code_image *image_of_empty_space(struct code_library *library)
{
    if (library->trace->pt_setup.control & RTIT_CTL_OS)
        add_kernel(library);
    return publish_draft(library);
}

static const struct code_image *image_after(struct code_library *library,
                                            const struct code_image *image,
                                            const struct mapping *mapping)
{
    u64 end = mapping->start + mapping->size;
    bool is_code = mapping->kind != MAPPING_NONE && mapping->access & MAPPING_EXECUTE;
    bool replaces_code = false;

    for (size_t i = 0; i < image->ranges.count; i++)
        replaces_code |= overlaps(&image->ranges.items[i], mapping->start, end);
    if (!is_code && !replaces_code)
        return image;
    for (size_t i = 0; i < image->ranges.count; i++)
        *array_push(&library->draft.ranges) = image->ranges.items[i];
    remove_code(library, mapping->start, end);
    if (is_code)
        add_mapping(library, mapping);
    return publish_draft(library);
}

/* A trace that is being followed gains mappings. One that is out of order undoes the versions. */
static void take_new_mappings(struct code_history *history, const struct space *space)
{
    bool is_in_order = true;

    for (size_t i = history->mappings.count; i < space->own.all.count; i++) {
        const struct mapping *next = space->own.all.items[i];

        is_in_order &= !i || history->mappings.items[i - 1]->time <= next->time;
        *array_push(&history->mappings) = next;
    }
    if (!is_in_order) {
        array_sort(&history->mappings, compare_mappings);
        history->versions.count = 0;
    }
}

/* It has no versions if it has yet to begin. */
static struct code_history *history_of(struct code_library *library, const struct space *space)
{
    union map_value *slot = map_slot(&library->histories, space->id, 0);

    if (!slot->pointer)
        slot->pointer = pool_alloc(&library->trace->pool, sizeof(struct code_history));

    struct code_history *history = slot->pointer;
    if (history->late_changes != library->trace->spaces.late_changes ||
        history->elder != space->elder)
        history->versions.count = 0;
    history->late_changes = library->trace->spaces.late_changes;
    history->elder = space->elder;
    take_new_mappings(history, space);
    return history;
}

static const struct code_image *image_at(struct code_library *library, struct code_history *history,
                                         u64 time)
{
    for (; history->applied < history->mappings.count; history->applied++) {
        const struct mapping *mapping = history->mappings.items[history->applied];
        const struct code_image *last = history->versions.items[history->versions.count - 1].image;

        if (mapping->time > time)
            break;

        const struct code_image *next = image_after(library, last, mapping);
        if (next != last)
            *array_push(&history->versions) = (struct code_version){mapping->time, next};
    }
    return history->versions.items[count_since(&history->versions, time) - 1].image;
}

/* From the eldest down, and not by recursion: a line of forks can be long. */
static void begin_history(struct code_library *library, const struct space *space)
{
    ARRAY(const struct space *) line = {0};

    for (; space && !history_of(library, space)->versions.count; space = space->elder)
        *array_push(&line) = space;
    while (line.count) {
        const struct space *heir = line.items[--line.count];
        struct code_history *history = history_of(library, heir);
        const struct code_image *first =
            heir->elder ? image_at(library, history_of(library, heir->elder), heir->inherited_at)
                        : image_of_empty_space(library);

        history->applied = 0;
        *array_push(&history->versions) = (struct code_version){0, first};
    }
    free(line.items);
}

const struct code_image *code_image_at(struct code_library *library, const struct space *space,
                                       u64 time)
{
    if (!space)
        return image_of_empty_space(library);
    begin_history(library, space);
    return image_at(library, history_of(library, space), time);
}

const struct code_image *code_image_of_chunk(struct code_library *library,
                                             const struct pt_chunk *chunk)
{
    return generated_code_add(&library->generated,
                              code_image_at(library, chunk->space, chunk->time), chunk);
}

const struct code_range *code_range_at(const struct code_image *image, u64 address)
{
    const struct code_range *range =
        range_find(image->ranges.items, image->ranges.count, sizeof(*range), address);

    return range || !image->loads ? range : generated_range_at(image, address);
}

/* libipt keeps its sections in a list, which suits files, but not thousands of functions. */
static int read_generated(uint8_t *to, size_t size, const struct pt_asid *space, uint64_t address,
                          void *image)
{
    const struct code_range *range = code_range_at(image, address);

    (void)space;
    if (!range)
        return -pte_nomap;
    size = MIN(size, range->size - (address - range->start));
    memcpy(to, range->bytes + (address - range->start), size);
    return (int)size;
}

void code_image_lend(const struct code_image *image, struct pt_image *to)
{
    for (size_t i = 0; i < image->ranges.count; i++)
        pt_image_add_cached(to, image->sections, image->ranges.items[i].section, NULL);
    pt_image_set_callback(to, read_generated, (void *)image);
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
