#include "host/trace/lifetimes.h"

#include "host/trace/globals.h"
#include "host/trace/heap_blocks.h"
#include "lib/wire/probe.h"

/* What an object is known by, beside a number. */
enum identity {
    BY_MAPPING,
    BY_THREAD,
    BY_BREAK,
};

struct lifetimes {
    struct trace *trace;
    /* Apart, since a large malloc also maps memory, and is still one allocation. */
    struct allocation_sites block_sites, region_sites;
    struct heap_blocks blocks;
    struct globals globals;
    struct mappings regions; /* what mmap returned; each one's id is its place in the next */
    ARRAY(struct data_object *) region_objects;
    struct map known;
};

static struct data_object *keep_once(struct lifetimes *lifetimes, enum identity identity,
                                     u64 number, struct data_object object)
{
    union map_value *slot = map_slot(&lifetimes->known, identity, number);

    if (!slot->pointer)
        slot->pointer = data_object_keep(lifetimes->trace, object);
    return slot->pointer;
}

static struct data_object allocated(struct lifetimes *lifetimes, const struct trace_sample *sample,
                                    enum data_kind kind, u64 start, u64 size)
{
    struct allocation_sites *sites =
        kind == DATA_HEAP ? &lifetimes->block_sites : &lifetimes->region_sites;
    const struct allocation_stack *stack = allocation_sites_add(sites, &sample->stack, size);

    return (struct data_object){
        .kind = kind,
        .name = stack->site->frame->function->name,
        .start = start,
        .size = MIN(size, UINT64_MAX - start),
        .born = sample->time,
        .thread = sample->thread,
        .stack = stack,
    };
}

static void add_region(struct lifetimes *lifetimes, const struct trace_sample *sample, u64 start,
                       u64 size)
{
    struct data_object *region =
        data_object_keep(lifetimes->trace, allocated(lifetimes, sample, DATA_MMAP, start, size));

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
        heap_blocks_end(&lifetimes->blocks, arguments[0], UINT64_MAX, sample->time);
    if (!probe_awaits_return(role) || sample->value_count < PROBE_VALUE_COUNT)
        return;

    u64 size = size_asked(role, arguments), result = sample->values[PROBE_VALUE_RESULT];
    /* By the time realloc returns, another thread may have a newer block at the old address. */
    if (role == PROBE_REALLOC && (result || !size))
        heap_blocks_end(&lifetimes->blocks, arguments[0], sample->values[PROBE_VALUE_ENTRY_TIME],
                        sample->time);
    if (result)
        heap_blocks_add(&lifetimes->blocks, allocated(lifetimes, sample, DATA_HEAP, result, size));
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
    const struct data_object *block = heap_blocks_find(&lifetimes->blocks, address);

    if (block)
        return block;

    time |= BIT(SAMPLE_TIME_SHIFT) - 1; /* it was rounded down */

    const struct mapping *mapping = mappings_find(&lifetimes->trace->mappings, address, time, NULL);
    if (!mapping)
        return NULL;

    const struct data_object *found = mapping->kind == MAPPING_STACK
                                          ? find_stack(lifetimes, mapping, time)
                                          : globals_find(&lifetimes->globals, address, time);
    if (found)
        return found;
    return mapping->kind == MAPPING_HEAP ? find_break(lifetimes, mapping)
                                         : find_mapped(lifetimes, mapping, address, time);
}

u64 lifetimes_block_count(const struct lifetimes *lifetimes)
{
    return lifetimes->blocks.added;
}

struct lifetimes *lifetimes_new(struct trace *trace)
{
    struct lifetimes *lifetimes = xcalloc(1, sizeof(*lifetimes));

    lifetimes->trace = lifetimes->blocks.trace = trace;
    lifetimes->block_sites.trace = lifetimes->region_sites.trace = trace;
    lifetimes->globals = globals_of(trace);
    return lifetimes;
}

void lifetimes_free(struct lifetimes *lifetimes)
{
    heap_blocks_release(&lifetimes->blocks);
    allocation_sites_release(&lifetimes->block_sites);
    allocation_sites_release(&lifetimes->region_sites);
    mappings_release(&lifetimes->regions);
    free(lifetimes->region_objects.items);
    globals_release(&lifetimes->globals);
    free(lifetimes->known.entries);
    free(lifetimes);
}
