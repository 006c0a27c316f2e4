#include "host/trace/pt/generated.h"

#include "host/trace/pt/packets.h"

/* The loads of one space's jitdumps. A mapping's id is its place in `ranges`. */
struct load_history {
    struct mappings loads;
    ARRAY(const struct code_range *) ranges;
    ARRAY(u64) times;                    /* of the loads, sorted */
    const struct load_history *original; /* that of the nearest original that has one; or NULL */
    u64 inherited_at;
};

static const struct code_range *range_at(const struct load_history *history, u64 address, u64 time,
                                         struct time_span *holds)
{
    const struct mapping *load = mappings_find(&history->loads, address, time, holds);

    return load ? history->ranges.items[load->id] : NULL;
}

const struct code_range *generated_range_at(const struct code_image *image, u64 address)
{
    const struct load_history *history = image->loads;
    struct time_span span;
    const struct code_range *range = range_at(history, address, image->time, &span);

    for (; !range && history->original; history = history->original)
        range = range_at(history->original, address, history->inherited_at, NULL);

    /* A runtime may tell of code only after that has begun to run. */
    if (!range && span.last != UINT64_MAX)
        range = range_at(image->loads, address, span.last + 1, NULL);
    return range;
}

static void add_load(struct trace *trace, struct load_history *history, struct jit_code *code)
{
    struct code_range *range = pool_alloc(&trace->pool, sizeof(*range));

    *range = (struct code_range){.start = code->start,
                                 .size = code->size,
                                 .object = jit_object(trace, code),
                                 .object_address = code->start,
                                 .bytes = code->bytes.data,
                                 .instruction_sizes = pool_alloc(&trace->pool, code->size)};
    *array_push(&history->ranges) = range;
    mappings_add(&history->loads,
                 &(struct mapping){.time = code->time, .start = code->start, .size = code->size});

    size_t at = count_since(&history->times, code->time);
    *array_insert(&history->times, at) = code->time;
}

static struct load_history *updated_history(struct generated_code *generated,
                                            const struct space *space)
{
    struct load_history *history = map_block(&generated->histories, space->id, 0, sizeof(*history));
    const jit_code_list *codes = jit_dumped_in(generated->trace, space);

    while (codes && history->ranges.count < codes->count)
        add_load(generated->trace, history, codes->items[history->ranges.count]);
    return history;
}

/* NULL if neither the space nor any that it is a copy of has a jitdump. */
static const struct load_history *history_of(struct generated_code *generated,
                                             const struct space *space)
{
    struct load_history *own = updated_history(generated, space), *heir = own;

    for (; space->original; space = space->original) {
        if (!jit_dumped_in(generated->trace, space->original))
            continue;

        struct load_history *original = updated_history(generated, space->original);

        if (heir->original != original) {
            heir->original = original;
            heir->inherited_at = space->born;
        }
        heir = original;
    }
    return own->ranges.count || own->original ? own : NULL;
}

/*
 * A chunk has one image. A write to a jitdump ends the slice, so its last chunk goes by its start.
 * Any other goes by its end: new code runs at once, and what it replaces has long been dead.
 */
static u64 time_of_chunk(const struct pt_chunk *chunk)
{
    struct bytes next_psb = {chunk->bytes.data + chunk->bytes.size, chunk->overlap};
    u64 time = chunk->time;

    pt_first_psb_time(chunk->overlap ? next_psb : chunk->bytes, &time);
    return pt_full_time(chunk, time);
}

const struct code_image *generated_code_add(struct generated_code *generated,
                                            const struct code_image *files,
                                            const struct pt_chunk *chunk)
{
    struct trace *trace = generated->trace;
    const struct load_history *history =
        trace->jit.count && chunk->space ? history_of(generated, chunk->space) : NULL;

    if (!history)
        return files;

    /* Chunks with no load between them share an image, and so what is cached for it. */
    size_t loaded = count_since(&history->times, time_of_chunk(chunk));
    const u64 key[] = {(uintptr_t)files, (uintptr_t)history, loaded, history->times.count};
    union map_value *slot =
        map_slot_of_bytes(&generated->images, (struct bytes){(const u8 *)key, sizeof(key)});

    if (!slot->pointer) {
        struct code_image *image = slot->pointer = pool_alloc(&trace->pool, sizeof(*image));

        *image = *files;
        image->loads = history;
        image->time = loaded ? history->times.items[loaded - 1] : 0;
    }
    return slot->pointer;
}

void generated_code_release(struct generated_code *generated)
{
    for (size_t i = 0; i < generated->histories.capacity; i++) {
        struct load_history *history = generated->histories.entries[i].value.pointer;

        if (history) {
            mappings_release(&history->loads);
            free(history->ranges.items);
            free(history->times.items);
            free(history);
        }
    }
    free(generated->histories.entries);
    free(generated->images.entries);
}
