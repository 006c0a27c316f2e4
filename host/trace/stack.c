#include "host/trace/stack.h"

#include "host/trace/jit/java.h"
#include "host/trace/objects.h"
#include "lib/string.h"

#define CACHE_BITS 14

/* Most frames were seen a moment ago, in the same mapping. */
struct place_cache {
    u64 jit_count; /* any new name may be for the past, and for any copy of its space */
    struct cached_place {
        u64 address;
        u64 revision; /* of the space, and so also which space; 0 for none */
        struct time_span holds;
        const struct place *place;
    } entries[1 << CACHE_BITS];
};

/* Where and when addresses are to be named. */
struct view {
    struct place_cache *cache;
    const struct space *space;
    u64 revision, time;
};

struct object_address {
    struct object *object; /* NULL outside executable memory */
    u64 address;
};

struct object *trace_kernel(struct trace *trace)
{
    return objects_get(trace->objects, OBJECT_KERNEL, bytes_of_text("[kernel]"), (struct bytes){0});
}

const struct place *trace_unknown_place(struct trace *trace)
{
    return object_place(
        objects_get(trace->objects, OBJECT_MEMORY, bytes_of_text("[unknown]"), (struct bytes){0}),
        0);
}

static struct object_address locate(struct trace *trace, const struct view *view, u64 address,
                                    struct time_span *holds)
{
    if (address >= KERNEL_HALF_START) {
        *holds = (struct time_span){0, UINT64_MAX};
        return (struct object_address){trace_kernel(trace), address};
    }

    const struct mapping *mapping = space_find(view->space, address, view->time, holds);
    if (!mapping || !(mapping->access & MAPPING_EXECUTE))
        return (struct object_address){0};

    struct object_address found = {mapping->object, address};
    if (found.object->kind != OBJECT_MEMORY)
        found.address =
            object_address_of_offset(found.object, address - mapping->start + mapping->offset);
    if (!trace->jit.count || symbol_find(&found.object->tables.functions, found.address))
        return found;

    struct jit_code *code = jit_code_at(trace, view->space, address, view->time, holds);
    return code ? (struct object_address){jit_object(trace, code), address} : found;
}

static struct view view_of(struct trace *trace, u64 thread, u64 time)
{
    const struct space *space = trace_space_of(trace, thread, time);

    if (unlikely(!trace->place_cache || trace->place_cache->jit_count != trace->jit.count)) {
        free(trace->place_cache);
        trace->place_cache = xcalloc(1, sizeof(*trace->place_cache));
        trace->place_cache->jit_count = trace->jit.count;
    }
    return (struct view){trace->place_cache, space, space ? space->revision : 0, time};
}

static inline const struct place *cached_place(struct trace *trace, const struct view *view,
                                               u64 address)
{
    /* Processes that take turns at the same addresses must not evict each other. */
    u64 index = (mix_bits(address) + view->revision) & (BIT(CACHE_BITS) - 1);
    struct cached_place *entry = &view->cache->entries[index];

    if (likely(entry->address == address && entry->revision == view->revision && entry->place &&
               view->time >= entry->holds.first && view->time <= entry->holds.last))
        return entry->place;

    struct object_address found = locate(trace, view, address, &entry->holds);
    entry->address = address;
    entry->revision = view->revision;
    entry->place = found.object ? object_place(found.object, found.address) : NULL;
    return entry->place;
}

const struct place *trace_place(struct trace *trace, u64 thread, u64 address, u64 time)
{
    struct view view = view_of(trace, thread, time);

    return cached_place(trace, &view, address);
}

/* Names the frames from `first` on, and shortens the stack to those that are code. */
static void name_frames(struct trace *trace, struct stack *stack, size_t first,
                        const struct view *view, const struct place **places)
{
    for (size_t i = first; i < stack->depth; i++) {
        bool in_kernel = i < stack->kernel_depth;
        u64 address = stack_instruction(stack, i);

        if (unlikely(is_python_frame(stack->addresses[i])) && i > stack->kernel_depth)
            places[i] = python_place(trace, stack->addresses[i]);
        else if (likely(in_kernel == (address >= KERNEL_HALF_START)))
            places[i] = cached_place(trace, view, address);
        else
            places[i] = in_kernel ? object_place(trace_kernel(trace), address) : NULL;
        if (!places[i]) {
            stack->depth = (u16)i;
            stack->end = STACK_NOT_CODE;
        }
    }
}

struct stack trace_stack(struct trace *trace, const struct sample *sample,
                         struct stack_storage *storage)
{
    struct stack stack = {sample->depth, sample->kernel_depth, sample->end, sample->frames,
                          storage->places};
    struct view view = view_of(trace, sample->thread, latest_time_of_sample(sample->time));

    name_frames(trace, &stack, 0, &view, storage->places);
    return stack;
}

void trace_finish_stack(struct trace *trace, u64 thread, u64 time, struct stack *stack,
                        struct stack_storage *storage)
{
    if (trace->python.interpreters.count)
        python_finish_stack(trace, stack, storage);
    java_doubt_stack(trace, thread, time, stack);
}

struct stack trace_stack_of_bytes(struct trace *trace, u64 thread, struct bytes addresses, u64 time,
                                  u64 end, struct stack_storage *storage)
{
    struct stack stack = {
        .depth = (u16)MIN(addresses.size / sizeof(u64), SAMPLE_MAX_DEPTH),
        .end = end < STACK_WALK_END_COUNT ? (enum stack_end)end : STACK_NOT_WALKED,
        .addresses = storage->addresses,
        .places = storage->places,
    };

    if (!stack.depth)
        return stack;
    memcpy(storage->addresses, addresses.data, stack.depth * sizeof(u64));
    while (stack.kernel_depth < stack.depth &&
           stack.addresses[stack.kernel_depth] >= KERNEL_HALF_START)
        stack.kernel_depth++;

    struct view view = view_of(trace, thread, time);
    const struct place *leaf = cached_place(trace, &view, stack.addresses[0]);

    storage->places[0] = leaf ? leaf : trace_unknown_place(trace);
    name_frames(trace, &stack, 1, &view, storage->places);
    trace_finish_stack(trace, thread, time, &stack, storage);
    return stack;
}

static const struct {
    const char *key, *phrase;
} stack_ends[STACK_END_COUNT] = {
    [STACK_WHOLE] = {"whole", "whole"},
    [STACK_CUT] = {"cut", "cut at the depth limit"},
    [STACK_UNREADABLE] = {"unreadable", "ended at an absent page"},
    [STACK_NO_RULE] = {"no_rule", "ended in code with no unwind rule"},
    [STACK_BAD_FRAME] = {"bad_frame", "ended at a frame out of order"},
    [STACK_NOT_CODE] = {"not_code", "ended outside executable memory"},
    [STACK_NOT_WALKED] = {"not_walked", "not walked"},
    [STACK_GUESSED] = {"guessed", "may lack a frame"},
    [STACK_MOVED_ON] = {"moved_on", "walked after the sampled function had gone"},
};

const char *stack_end_key(enum stack_end end)
{
    return stack_ends[end].key;
}

const char *stack_end_phrase(enum stack_end end)
{
    return stack_ends[end].phrase;
}
