#include "host/trace/lifetimes.h"

#include <search.h>

#include "lib/wire/probe.h"

/* Most blocks are never sampled, so they are given an object only then. */
struct block {
    struct data_object facts;
    struct data_object *object;
};

/* An ELF file where it is loaded. */
struct image {
    const struct mapping *code;
    u64 bias;
};

/* What an object is known by, beside a number. */
enum identity {
    BY_MAPPING,
    BY_THREAD,
    BY_BREAK,
    BY_IMAGE, /* plus the image's index */
};

struct lifetimes {
    struct trace *trace;
    struct allocation_sites sites;
    void *blocks; /* a tsearch() tree of those alive, of which no two overlap */
    u64 block_count;
    struct mappings regions; /* what mmap returned; each one's id is its place in the next */
    ARRAY(struct data_object *) region_objects;
    ARRAY(struct image) images;
    struct map known;
};

const char *data_kind_name(enum data_kind kind)
{
    static const char *const names[] = {"heap", "mmap", "global", "stack"};

    return names[kind];
}

static struct data_object *keep(struct lifetimes *lifetimes, struct data_object object)
{
    struct data_object *kept = pool_alloc(&lifetimes->trace->pool, sizeof(*kept));

    *kept = object;
    return kept;
}

static struct data_object *keep_once(struct lifetimes *lifetimes, u64 identity, u64 number,
                                     struct data_object object)
{
    union map_value *slot = map_slot(&lifetimes->known, identity, number);

    if (!slot->pointer)
        slot->pointer = keep(lifetimes, object);
    return slot->pointer;
}

/* Blocks that overlap are equal. */
static int compare_blocks(const void *first, const void *second)
{
    const struct data_object *one = first, *other = second;

    if (one->start < other->start)
        return other->start - one->start < MAX(one->size, 1) ? 0 : -1;
    return one->start - other->start < MAX(other->size, 1) ? 0 : 1;
}

static struct block *block_within(struct lifetimes *lifetimes, u64 start, u64 size)
{
    struct block **found = tfind(&(struct data_object){.start = start, .size = size},
                                 &lifetimes->blocks, compare_blocks);

    return found ? *found : NULL;
}

static void end_block(struct lifetimes *lifetimes, struct block *block, u64 time)
{
    if (block->object)
        block->object->died = time;
    tdelete(block, &lifetimes->blocks, compare_blocks);
    free(block);
}

/* By the time realloc returns, another thread may have a newer block at the old address. */
static void free_block(struct lifetimes *lifetimes, u64 start, u64 born_by, u64 time)
{
    struct block *block = block_within(lifetimes, start, 1);

    if (block && block->facts.start == start && block->facts.born <= born_by)
        end_block(lifetimes, block, time);
}

static struct data_object allocated(struct lifetimes *lifetimes, const struct trace_sample *sample,
                                    u64 start, u64 size)
{
    const struct allocation_stack *stack =
        allocation_sites_add(&lifetimes->sites, &sample->stack, size);

    return (struct data_object){
        .name = stack->site->frame->function->name,
        .start = start,
        .size = MIN(size, UINT64_MAX - start),
        .born = sample->time,
        .thread = sample->thread,
        .stack = stack,
    };
}

/* What it overlaps is gone: its free was not seen, or it was an inner allocator's view of this. */
static void add_block(struct lifetimes *lifetimes, const struct trace_sample *sample, u64 size)
{
    struct block *block = xcalloc(1, sizeof(*block)), *old;

    block->facts = allocated(lifetimes, sample, sample->values[PROBE_VALUE_RESULT], size);
    block->facts.kind = DATA_HEAP;
    while ((old = block_within(lifetimes, block->facts.start, block->facts.size)))
        end_block(lifetimes, old, sample->time);
    tsearch(block, &lifetimes->blocks, compare_blocks);
    lifetimes->block_count++;
}

static void add_region(struct lifetimes *lifetimes, const struct trace_sample *sample, u64 start,
                       u64 size)
{
    struct data_object *region = keep(lifetimes, allocated(lifetimes, sample, start, size));

    region->kind = DATA_MMAP;
    mappings_add(&lifetimes->regions, &(struct mapping){.time = sample->time,
                                                        .start = start,
                                                        .size = size,
                                                        .kind = MAPPING_ANONYMOUS});
    *array_push(&lifetimes->region_objects) = region;
}

static u64 size_asked(u64 role, const u64 *arguments)
{
    switch (role) {
    case PROBE_MALLOC:
        return arguments[0];
    case PROBE_CALLOC:
        return arguments[0] * arguments[1];
    case PROBE_POSIX_MEMALIGN:
        return arguments[2];
    default:
        return arguments[1];
    }
}

void lifetimes_take(struct lifetimes *lifetimes, const struct trace_sample *sample)
{
    if (lifetimes->trace->events[sample->event].kind != EVENT_PROBE ||
        sample->value_count < PROBE_VALUE_RESULT ||
        sample->values[PROBE_VALUE_ROLE] >= PROBE_ROLE_COUNT)
        return;

    enum probe_role role = (enum probe_role)sample->values[PROBE_VALUE_ROLE];
    const u64 *arguments = &sample->values[PROBE_VALUE_FIRST_ARGUMENT];

    if (role == PROBE_MMAP)
        add_region(lifetimes, sample, arguments[0], arguments[1]);
    if (role == PROBE_FREE)
        free_block(lifetimes, arguments[0], UINT64_MAX, sample->time);
    if (!probe_awaits_return(role) || sample->value_count < PROBE_VALUE_COUNT)
        return;

    u64 size = size_asked(role, arguments), result = sample->values[PROBE_VALUE_RESULT];
    if (role == PROBE_REALLOC && (result || !size))
        free_block(lifetimes, arguments[0], sample->values[PROBE_VALUE_ENTRY_TIME], sample->time);
    if (result)
        add_block(lifetimes, sample, size);
}

static const struct data_object *global_in(struct lifetimes *lifetimes, size_t index,
                                           const struct segment *segment, u64 address)
{
    const struct image *image = &lifetimes->images.items[index];
    struct object *file = image->code->object;
    const struct symbol *symbol = object_variable(file, address - image->bias);
    uintptr_t key = symbol ? (uintptr_t)symbol : (uintptr_t)segment;
    struct data_object *global =
        keep_once(lifetimes, BY_IMAGE + index, key,
                  (struct data_object){
                      .kind = DATA_GLOBAL,
                      .file = file->name,
                      .start = image->bias + (symbol ? symbol->start : segment->address),
                      .size = symbol ? symbol->size : segment->memory_size,
                  });

    if (!global->name)
        global->name = symbol ? object_symbol_name(file, symbol)
                              : pool_printf(&lifetimes->trace->pool, "[data of %s]", file->name);
    return global;
}

/* .bss is anonymous memory, so the way to a variable leads through its file's code. */
static const struct data_object *find_global(struct lifetimes *lifetimes, u64 address, u64 time)
{
    for (size_t i = 0; i < lifetimes->images.count; i++) {
        const struct image *image = &lifetimes->images.items[i];
        const struct segment *segment =
            segment_find(object_tables(image->code->object), address - image->bias);
        const struct mapping *now =
            segment ? mappings_find(&lifetimes->trace->mappings, image->code->start, time, NULL)
                    : NULL;

        if (now && now->object == image->code->object && now->start == image->code->start)
            return global_in(lifetimes, i, segment, address);
    }
    return NULL;
}

/* A stack is used again by later threads, and its creator fills it in before the first starts. */
static const struct trace_thread *stack_owner(const struct trace *trace,
                                              const struct mapping *stack, u64 time)
{
    const struct trace_thread *owner = NULL;

    for (size_t i = 0; i < trace->threads.count; i++) {
        const struct trace_thread *thread = &trace->threads.items[i];

        if (thread->stack_pointer - stack->start <= stack->size &&
            (!thread->exited || thread->exited >= time) &&
            (!owner || thread->started < owner->started))
            owner = thread;
    }
    return owner;
}

static const struct data_object *find_stack(struct lifetimes *lifetimes,
                                            const struct mapping *mapping, u64 time)
{
    struct trace *trace = lifetimes->trace;
    const struct trace_thread *owner = stack_owner(trace, mapping, time);

    if (!owner)
        return NULL;

    struct data_object *stack = keep_once(lifetimes, BY_THREAD, owner->id,
                                          (struct data_object){
                                              .kind = DATA_STACK,
                                              .start = mapping->start,
                                              .size = mapping->size,
                                              .born = owner->started,
                                              .died = owner->exited,
                                              .thread = owner->id,
                                          });
    if (!stack->name)
        stack->name = pool_printf(&trace->pool, "[stack of %u]", owner->id);
    return stack;
}

/* Outside every known block: the allocator's own books, or blocks that nobody tracked. */
static const struct data_object *find_break(struct lifetimes *lifetimes,
                                            const struct mapping *mapping)
{
    struct data_object *heap = keep_once(
        lifetimes, BY_BREAK, 0,
        (struct data_object){.kind = DATA_HEAP, .name = "[heap]", .start = mapping->start});
    u64 end = MAX(heap->start + heap->size, mapping->start + mapping->size);

    heap->start = MIN(heap->start, mapping->start);
    heap->size = end - heap->start;
    return heap;
}

static const struct data_object *find_mapped(struct lifetimes *lifetimes,
                                             const struct mapping *mapping, u64 address, u64 time)
{
    const struct mapping *region = mappings_find(&lifetimes->regions, address, time, NULL);
    struct data_object *object = region
                                     ? lifetimes->region_objects.items[region->id]
                                     : keep_once(lifetimes, BY_MAPPING, mapping->id,
                                                 (struct data_object){.name = mapping->object->name,
                                                                      .start = mapping->start,
                                                                      .size = mapping->size,
                                                                      .born = mapping->time,
                                                                      .thread = mapping->thread});
    struct time_span holds;

    object->kind = mapping->kind == MAPPING_STACK ? DATA_STACK : DATA_MMAP;
    if (mapping->kind == MAPPING_FILE)
        object->file = mapping->object->name;
    mappings_find(&lifetimes->trace->mappings, address, time, &holds);
    if (holds.last != UINT64_MAX &&
        !mappings_find(&lifetimes->trace->mappings, address, holds.last + 1, NULL))
        object->died = holds.last + 1;
    return object;
}

const struct data_object *lifetimes_find(struct lifetimes *lifetimes, u64 address, u64 time)
{
    struct block *block = block_within(lifetimes, address, 1);

    if (block && !block->object)
        block->object = keep(lifetimes, block->facts);
    if (block)
        return block->object;

    time |= BIT(SAMPLE_TIME_SHIFT) - 1; /* it was rounded down */

    const struct mapping *mapping = mappings_find(&lifetimes->trace->mappings, address, time, NULL);
    if (!mapping)
        return NULL;

    const struct data_object *found = mapping->kind == MAPPING_STACK
                                          ? find_stack(lifetimes, mapping, time)
                                          : find_global(lifetimes, address, time);
    if (found)
        return found;
    return mapping->kind == MAPPING_HEAP ? find_break(lifetimes, mapping)
                                         : find_mapped(lifetimes, mapping, address, time);
}

u64 lifetimes_block_count(const struct lifetimes *lifetimes)
{
    return lifetimes->block_count;
}

struct lifetimes *lifetimes_new(struct trace *trace)
{
    struct lifetimes *lifetimes = xcalloc(1, sizeof(*lifetimes));
    struct map listed = {0};

    lifetimes->trace = lifetimes->sites.trace = trace;
    for (size_t i = 0; i < trace->mappings.all.count; i++) {
        const struct mapping *code = trace->mappings.all.items[i];

        if (code->kind != MAPPING_FILE || !(code->access & MAPPING_EXECUTE) ||
            map_slot(&listed, code->object->id, code->start)->number++)
            continue;

        /* A segment need not start at a page, so the first byte mapped may lie before it. */
        const struct segment *text = first_code_segment(object_tables(code->object));
        if (text)
            *array_push(&lifetimes->images) =
                (struct image){code, code->start - code->offset - (text->address - text->offset)};
    }
    free(listed.entries);
    return lifetimes;
}

void lifetimes_free(struct lifetimes *lifetimes)
{
    tdestroy(lifetimes->blocks, free);
    allocation_sites_release(&lifetimes->sites);
    mappings_release(&lifetimes->regions);
    free(lifetimes->region_objects.items);
    free(lifetimes->images.items);
    free(lifetimes->known.entries);
    free(lifetimes);
}
