#include "host/trace/jit/names.h"

#include "host/trace/jit/jitdump.h"
#include "host/trace/objects.h"
#include "host/trace/trace.h"
#include "lib/string.h"

#define MOST_CANDIDATES 3
#define MOST_EXAMINED   64   /* a name may be repeated for ever */
#define CODE_OFFSET     4096 /* in the ELF file that an export makes of it */

/* What the files of one format say. A range's id is its place in `codes`. */
struct layer {
    struct mappings ranges;
    jit_code_list codes;
};

/* As array_push() on an empty array, with no room to spare: a run may have a million of these. */
#define array_of_one(array)                                                                        \
    ((array)->count = (array)->capacity = 1, (array)->items = xcalloc(1, sizeof(*(array)->items)))

struct jit_space {
    struct layer layers[JIT_DUMP + 1];
    struct mappings unmappings;
    size_t mappings_seen;
};

struct search {
    u64 address;
    struct jit_code *candidates[MOST_CANDIDATES];
    size_t count;
    bool has_more;
};

static struct jit_space *jit_space_of(struct trace *trace, const struct space *space)
{
    return map_block(&trace->jit.spaces, space->id, 0, sizeof(struct jit_space));
}

void jit_names_add(struct trace *trace, const struct space *space, enum jit_format format,
                   const struct jit_code *code)
{
    struct layer *layer = &jit_space_of(trace, space)->layers[format];
    struct jit_code *kept = pool_alloc(&trace->pool, sizeof(*kept));

    *kept = *code;
    *array_push(&layer->codes) = kept;
    mappings_add(&layer->ranges,
                 &(struct mapping){.time = code->time, .start = code->start, .size = code->size});
    *array_push(&trace->jit.all) = kept;
    kept->number = trace->jit.count++;
}

const jit_code_list *jit_dumped_in(const struct trace *trace, const struct space *space)
{
    const struct jit_space *jit = map_get(&trace->jit.spaces, space->id, 0).pointer;

    return jit && jit->layers[JIT_DUMP].codes.count ? &jit->layers[JIT_DUMP].codes : NULL;
}

/* From one unmapping of the address to the next. Names do not outlast their memory. */
static struct time_span life_of_memory(struct jit_space *jit, const struct space *space,
                                       u64 address, u64 time)
{
    struct time_span life;

    for (; jit->mappings_seen < space->own.all.count; jit->mappings_seen++) {
        const struct mapping *mapping = space->own.all.items[jit->mappings_seen];

        if (mapping->kind == MAPPING_NONE)
            mappings_add(&jit->unmappings, mapping);
    }
    mappings_find(&jit->unmappings, address, time, &life);
    return life;
}

static void narrow(struct time_span *holds, struct time_span span)
{
    holds->first = MAX(holds->first, span.first);
    holds->last = MIN(holds->last, span.last);
}

static struct jit_code *last_told(const struct layer *layer, u64 address, u64 time,
                                  struct time_span *span)
{
    const struct mapping *range = mappings_find(&layer->ranges, address, time, span);

    return range ? layer->codes.items[range->id] : NULL;
}

/* Moves `span` on to the next code at the address. */
static struct jit_code *next_told(const struct layer *layer, u64 address, struct time_span *span)
{
    return span->last == UINT64_MAX ? NULL : last_told(layer, address, span->last + 1, span);
}

static void consider(struct search *search, struct jit_code *code)
{
    for (size_t i = 0; i < search->count; i++) {
        if (search->candidates[i]->name == code->name)
            return;
    }
    if (search->count < MOST_CANDIDATES)
        search->candidates[search->count++] = code;
    else
        search->has_more = true;
}

/* Considers the code that is told of after `span`, and may have been there by `time`. */
static void consider_late(struct search *search, const struct layer *layer, struct time_span span,
                          u64 time, struct time_span *holds)
{
    for (int i = 0; i < MOST_EXAMINED; i++) {
        struct jit_code *code = next_told(layer, search->address, &span);

        if (!code)
            return;
        if (code->earliest > time) {
            holds->last = MIN(holds->last, code->earliest - 1);
            return;
        }
        holds->first = MAX(holds->first, code->earliest);
        consider(search, code);
    }
}

/* Code that ran with no name takes the next one, unless that is for memory that came later. */
static void consider_next(struct search *search, const struct layer *layer,
                          const struct space *space, struct time_span span, struct time_span life)
{
    struct time_span after = span, ignored = span;
    const struct jit_code *code = next_told(layer, search->address, &after);

    if (code &&
        (code->earliest <= life.last || !space_find(space, search->address, code->time, NULL)))
        consider_late(search, layer, span, code->earliest, &ignored);
}

/* A copy asks its original, as that was at the fork, until it has unmapped the address itself. */
static void search_layer(struct trace *trace, struct search *search, enum jit_format format,
                         const struct space *space, u64 time, struct time_span *holds)
{
    struct search later = {.address = search->address};
    struct time_span of_original = *holds;

    for (; space; time = space->born, space = space->original, holds = &of_original) {
        struct jit_space *jit = jit_space_of(trace, space);
        const struct layer *layer = &jit->layers[format];
        struct time_span span, life = life_of_memory(jit, space, search->address, time);
        struct jit_code *code = last_told(layer, search->address, time, &span);
        bool is_current = code && code->time >= life.first;

        narrow(holds, span);
        narrow(holds, life);
        if (is_current)
            consider(search, code);
        consider_late(search, layer, span, time, holds);
        if (!later.count)
            consider_next(&later, layer, space, span, life);
        if (is_current || life.first)
            break;
    }
    if (!search->count)
        *search = later;
}

/* It has the addresses that all the candidates share. */
static struct jit_code *code_in_doubt(struct trace *trace, const struct search *search)
{
    const struct jit_code *first = search->candidates[0];
    u64 start = first->start, end = first->start + first->size;
    const char *name = first->name;

    for (size_t i = 1; i < search->count; i++) {
        const struct jit_code *other = search->candidates[i];

        start = MAX(start, other->start);
        end = MIN(end, other->start + other->size);
        name = pool_printf(&trace->pool, "%s or %s", name, other->name);
    }
    if (search->has_more)
        name = pool_printf(&trace->pool, "%s or another", name);

    const u64 key[] = {(uintptr_t)name, start, end};
    union map_value *slot =
        map_slot_of_bytes(&trace->jit.doubts, (struct bytes){(const u8 *)key, sizeof(key)});

    if (!slot->pointer) {
        struct jit_code *code = slot->pointer = pool_alloc(&trace->pool, sizeof(*code));

        *code = (struct jit_code){.start = start, .size = end - start, .name = name};
    }
    return slot->pointer;
}

struct jit_code *jit_code_at(struct trace *trace, const struct space *space, u64 address, u64 time,
                             struct time_span *holds)
{
    struct search search = {.address = address};

    /* Where a runtime writes both, the jitdump has true times, and lines. */
    search_layer(trace, &search, JIT_DUMP, space, time, holds);
    if (!search.count)
        search_layer(trace, &search, JIT_PERF_MAP, space, time, holds);
    return search.count > 1 ? code_in_doubt(trace, &search) : search.candidates[0];
}

struct object *jit_object(struct trace *trace, struct jit_code *code)
{
    if (code->object)
        return code->object;

    struct object *object = objects_add(trace->objects, OBJECT_JIT, bytes_of_text("[jit]"));

    object->origin = ORIGIN_TRACE;
    *array_of_one(&object->tables.segments) = (struct segment){.address = code->start,
                                                               .offset = CODE_OFFSET,
                                                               .file_size = code->size,
                                                               .memory_size = code->size,
                                                               .executable = true,
                                                               .code = code->bytes};
    *array_of_one(&object->tables.functions) = (struct symbol){code->start, code->size, code->name};
    jitdump_read_lines(&trace->pool, code, &object->tables.rows);
    object->code = code;
    code->object = object;
    return object;
}

void jit_names_release(struct jit_names *names)
{
    for (size_t i = 0; i < names->spaces.capacity; i++) {
        struct jit_space *jit = names->spaces.entries[i].value.pointer;

        if (!jit)
            continue;
        for (size_t format = 0; format < ARRAY_SIZE(jit->layers); format++) {
            mappings_release(&jit->layers[format].ranges);
            free(jit->layers[format].codes.items);
        }
        mappings_release(&jit->unmappings);
        free(jit);
    }
    free(names->all.items);
    free(names->spaces.entries);
    free(names->doubts.entries);
}
