#include "host/trace/lifetimes.h"

#include "host/trace/globals.h"
#include "host/trace/heap_blocks.h"
#include "host/trace/residents.h"
#include "host/util/sort.h"
#include "lib/wire/probe.h"

/* What an object is known by, beside its space and a number. */
enum identity {
    BY_MAPPING,
    BY_THREAD,
    BY_BREAK,
    IDENTITY_COUNT,
};

/* A fork, or the end of a space's last thread. */
struct space_change {
    u64 time;
    const struct space *space;
    bool is_end;
};

struct lifetimes {
    struct trace *trace;
    /* Apart, since a large malloc also maps memory, and is still one allocation. */
    struct allocation_sites block_sites, region_sites;
    struct map heaps; /* struct heap_blocks, by space */
    u64 block_count;
    struct globals globals;
    struct residents residents;
    struct spaces regions;   /* what mmap returned, under the ids of the trace's spaces */
    struct map region_facts; /* a data_object for each of those */
    struct map known;
    ARRAY(struct space_change) changes; /* in order of time */
    size_t changes_made;
};

static struct heap_blocks *heap_of(struct lifetimes *lifetimes, const struct space *space)
{
    struct heap_blocks *heap = map_block(&lifetimes->heaps, space->id, 0, sizeof(*heap));

    heap->trace = lifetimes->trace;
    return heap;
}

static void inherit(struct lifetimes *lifetimes, const struct space *copy)
{
    struct heap_blocks *heap = heap_of(lifetimes, copy);

    heap_blocks_release(heap);
    *heap = heap_blocks_copy(heap_of(lifetimes, copy->original));
    spaces_copy(&lifetimes->regions, copy->id, copy->original->id, copy->born);
}

static void advance(struct lifetimes *lifetimes, u64 time)
{
    for (; lifetimes->changes_made < lifetimes->changes.count; lifetimes->changes_made++) {
        const struct space_change *change = &lifetimes->changes.items[lifetimes->changes_made];

        if (change->time > time)
            return;
        if (change->is_end)
            heap_blocks_release(heap_of(lifetimes, change->space));
        else
            inherit(lifetimes, change->space);
    }
}

static struct data_object *keep_once(struct lifetimes *lifetimes, const struct space *space,
                                     enum identity identity, u64 number, struct data_object object)
{
    union map_value *slot =
        map_slot(&lifetimes->known, space->id * IDENTITY_COUNT + identity, number);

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

static void add_region(struct lifetimes *lifetimes, const struct space *space,
                       const struct trace_sample *sample, u64 start, u64 size)
{
    const struct mapping *region = spaces_map(
        &lifetimes->regions, &(struct mapping){.space = spaces_get(&lifetimes->regions, space->id),
                                               .time = sample->time,
                                               .start = start,
                                               .size = size,
                                               .kind = MAPPING_ANONYMOUS});

    map_slot(&lifetimes->region_facts, (uintptr_t)region, 0)->pointer =
        data_object_keep(lifetimes->trace, allocated(lifetimes, sample, DATA_MMAP, start, size));
}

static u64 size_asked(u64 role, const u64 *arguments)
{
    switch (role) {
    case PROBE_MALLOC:
        return arguments[0];
    case PROBE_CALLOC:
        return arguments[0] * arguments[1];
    case PROBE_REALLOCARRAY:
    case PROBE_HEAP_CALLOC:
        return arguments[1] * arguments[2];
    case PROBE_POSIX_MEMALIGN:
    case PROBE_HEAP_REALLOC:
        return arguments[2];
    default:
        return arguments[1];
    }
}

/* The block that the call resizes, or 0. */
static u64 block_given(u64 role, const u64 *arguments)
{
    if (role == PROBE_REALLOC || role == PROBE_REALLOCARRAY)
        return arguments[0];
    return role == PROBE_HEAP_REALLOC ? arguments[1] : 0;
}

/* Where one entry point of an allocator calls another, both return the block. The outer counts. */
static void take_back_inner_call(struct lifetimes *lifetimes, const struct heap_blocks *heap,
                                 const struct trace_sample *outer)
{
    const struct data_object *inner = heap_blocks_peek(heap, outer->values[PROBE_VALUE_RESULT]);

    if (!inner || inner->thread != outer->thread ||
        latest_time_of_sample(inner->born) < outer->values[PROBE_VALUE_ENTRY_TIME])
        return;
    inner->stack->site->allocations--;
    inner->stack->site->bytes -= inner->size;
    lifetimes->block_count--;
}

void lifetimes_take(struct lifetimes *lifetimes, const struct trace_sample *sample)
{
    if (lifetimes->trace->events[sample->event].kind != EVENT_PROBE ||
        sample->value_count < PROBE_VALUE_RESULT ||
        sample->values[PROBE_VALUE_ROLE] >= PROBE_ROLE_COUNT)
        return;

    u64 time = latest_time_of_sample(sample->time);
    const struct space *space = trace_space_of(lifetimes->trace, sample->thread, time);

    if (!space)
        return;
    advance(lifetimes, time);

    struct heap_blocks *heap = heap_of(lifetimes, space);
    enum probe_role role = (enum probe_role)sample->values[PROBE_VALUE_ROLE];
    const u64 *arguments = &sample->values[PROBE_VALUE_FIRST_ARGUMENT];

    if (role == PROBE_MMAP)
        add_region(lifetimes, space, sample, arguments[0], arguments[1]);
    if (role == PROBE_FREE)
        heap_blocks_end(heap, arguments[0], UINT64_MAX, sample->time);
    if (!probe_allocates(role) || sample->value_count < PROBE_VALUE_COUNT)
        return;

    u64 size = size_asked(role, arguments), result = sample->values[PROBE_VALUE_RESULT];
    u64 old_block = block_given(role, arguments);

    /* By the time realloc returns, another thread may have a newer block at the old address. */
    if (old_block && (result || !size))
        heap_blocks_end(heap, old_block, sample->values[PROBE_VALUE_ENTRY_TIME], sample->time);
    if (result) {
        take_back_inner_call(lifetimes, heap, sample);
        heap_blocks_add(heap, allocated(lifetimes, sample, DATA_HEAP, result, size));
        lifetimes->block_count++;
    }
}

static struct data_object *find_stack(struct lifetimes *lifetimes, const struct space *space,
                                      const struct mapping *mapping, u64 time)
{
    const struct resident *owner =
        residents_stack_owner(&lifetimes->residents, space, mapping, time);

    if (!owner)
        return NULL;

    struct data_object *stack = keep_once(lifetimes, space, BY_THREAD, owner->thread,
                                          (struct data_object){
                                              .kind = DATA_STACK,
                                              .start = mapping->start,
                                              .size = mapping->size,
                                              .born = owner->since,
                                              .died = owner->until,
                                              .thread = owner->thread,
                                          });
    if (!stack->name)
        stack->name = pool_printf(&lifetimes->trace->pool, "[stack of %u]", owner->thread);
    return stack;
}

/* Outside every known block: the allocator's own books, or blocks that nobody tracked. */
static struct data_object *find_break(struct lifetimes *lifetimes, const struct space *space,
                                      const struct mapping *mapping)
{
    struct data_object *heap = keep_once(
        lifetimes, space, BY_BREAK, 0,
        (struct data_object){.kind = DATA_HEAP, .name = "[heap]", .start = mapping->start});
    u64 end = MAX(heap->start + heap->size, mapping->start + mapping->size);

    heap->start = MIN(heap->start, mapping->start);
    heap->size = end - heap->start;
    return heap;
}

static struct data_object *find_mapped(struct lifetimes *lifetimes, const struct space *space,
                                       const struct mapping *mapping, u64 address, u64 time)
{
    const struct mapping *region =
        space_find(spaces_get(&lifetimes->regions, space->id), address, time, NULL);
    const struct data_object *asked =
        map_get(&lifetimes->region_facts, (uintptr_t)region, 0).pointer;
    struct data_object *object =
        keep_once(lifetimes, space, BY_MAPPING, (uintptr_t)(region ? region : mapping),
                  asked ? *asked
                        : (struct data_object){.name = mapping->object->name,
                                               .start = mapping->start,
                                               .size = mapping->size,
                                               .born = mapping->time,
                                               .thread = mapping->thread});
    struct time_span holds;

    object->kind = mapping->kind == MAPPING_STACK ? DATA_STACK : DATA_MMAP;
    if (mapping->kind == MAPPING_FILE)
        object->file = mapping->object->name;
    space_find(space, address, time, &holds);
    if (holds.last != UINT64_MAX && !space_find(space, address, holds.last + 1, NULL))
        object->died = holds.last + 1;
    return object;
}

static struct data_object *find_in_space(struct lifetimes *lifetimes, const struct space *space,
                                         u64 address, u64 time)
{
    struct data_object *block = heap_blocks_find(heap_of(lifetimes, space), address);

    if (block)
        return block;

    const struct mapping *mapping = space_find(space, address, time, NULL);
    if (!mapping)
        return NULL;

    struct data_object *found = mapping->kind == MAPPING_STACK
                                    ? find_stack(lifetimes, space, mapping, time)
                                    : globals_find(&lifetimes->globals, space, address, time);
    if (found)
        return found;
    return mapping->kind == MAPPING_HEAP ? find_break(lifetimes, space, mapping)
                                         : find_mapped(lifetimes, space, mapping, address, time);
}

const struct data_object *lifetimes_find(struct lifetimes *lifetimes,
                                         const struct trace_sample *sample, u64 address)
{
    u64 time = latest_time_of_sample(sample->time);
    const struct space *space = trace_space_of(lifetimes->trace, sample->thread, time);

    advance(lifetimes, time);

    struct data_object *object = space ? find_in_space(lifetimes, space, address, time) : NULL;
    if (object)
        object->space = space;
    return object;
}

u64 lifetimes_block_count(const struct lifetimes *lifetimes)
{
    return lifetimes->block_count;
}

static int compare_changes(const void *first, const void *second)
{
    const struct space_change *one = first, *other = second;

    return order_of(one->time, other->time) ?: order_of(one->is_end, other->is_end) ?: order_of(one->space->id, other->space->id);
}

static void list_changes(struct lifetimes *lifetimes)
{
    const struct spaces *spaces = &lifetimes->trace->spaces;

    for (size_t i = 0; i < spaces->all.count; i++) {
        const struct space *space = spaces->all.items[i];
        u64 end = residents_left_at(&lifetimes->residents, space);

        if (space->original)
            *array_push(&lifetimes->changes) = (struct space_change){space->born, space, false};
        /* Not before a sample whose time was rounded to the same. */
        if (end)
            *array_push(&lifetimes->changes) = (struct space_change){
                latest_time_of_sample(MAX(end, space->last_copied)) + 1, space, true};
    }
    array_sort(&lifetimes->changes, compare_changes);
}

struct lifetimes *lifetimes_new(struct trace *trace)
{
    struct lifetimes *lifetimes = xcalloc(1, sizeof(*lifetimes));

    lifetimes->trace = lifetimes->block_sites.trace = lifetimes->region_sites.trace = trace;
    lifetimes->globals = globals_of(trace);
    lifetimes->residents = residents_of(trace);
    list_changes(lifetimes);
    return lifetimes;
}

void lifetimes_free(struct lifetimes *lifetimes)
{
    for (size_t i = 0; i < lifetimes->heaps.capacity; i++) {
        struct heap_blocks *heap = lifetimes->heaps.entries[i].value.pointer;

        if (heap)
            heap_blocks_release(heap);
        free(heap);
    }
    allocation_sites_release(&lifetimes->block_sites);
    allocation_sites_release(&lifetimes->region_sites);
    globals_release(&lifetimes->globals);
    residents_release(&lifetimes->residents);
    spaces_release(&lifetimes->regions);
    free(lifetimes->heaps.entries);
    free(lifetimes->region_facts.entries);
    free(lifetimes->known.entries);
    free(lifetimes->changes.items);
    free(lifetimes);
}
