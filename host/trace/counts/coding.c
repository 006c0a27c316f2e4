/* Counts as bytes, laid out in docs/trace-file.md. An index is coded against the one before it. */
#include "host/trace/counts/path_counts.h"
#include "host/trace/objects.h"
#include "host/util/append.h"

struct decoding {
    struct reader in;
    struct trace *trace;
    struct path_counts *counts;
    ARRAY(struct object *) objects;
};

static void put_change(struct buffer *out, u64 *last, u64 next)
{
    append_difference(out, next - *last);
    *last = next;
}

static u32 get_index(struct reader *in, u64 *last, size_t limit)
{
    *last += get_difference(in);
    in->failed |= *last >= limit;
    return (u32)*last;
}

/* A file goes by its identity. Generated code has none, and goes by its number. */
static void put_object(struct buffer *out, const struct object *object)
{
    append_number(out, object->code ? object->code->number + 1 : 0);
    if (!object->code)
        append_bytes(out, bytes_of_hash(&object->identity));
}

static struct object *get_object(struct reader *in, struct trace *trace)
{
    u64 number = get_number(in);

    if (!number)
        return map_get_of_bytes(&trace->objects->by_identity, get_bytes(in)).pointer;
    return number <= trace->jit.all.count ? jit_object(trace, trace->jit.all.items[number - 1])
                                          : NULL;
}

static void put_spots(struct buffer *out, const struct path_counts *counts)
{
    struct map numbers = {0};
    u64 address = 0;

    append_number(out, counts->spots.count);
    for (size_t i = 0; i < counts->spots.count; i++) {
        const struct spot *spot = &counts->spots.items[i];
        union map_value *number = map_slot(&numbers, spot->object->id, 0);

        append_number(out, number->number);
        if (!number->number) {
            number->number = numbers.count;
            put_object(out, spot->object);
        }
        put_change(out, &address, spot->address);
    }
    free(numbers.entries);
}

static void get_spots(struct decoding *decoding)
{
    struct reader *in = &decoding->in;
    u64 address = 0;

    for (u64 left = get_number(in); left && !in->failed; left--) {
        u64 number = get_number(in);
        struct object *object = NULL;

        if (!number) {
            object = get_object(in, decoding->trace);
            *array_push(&decoding->objects) = object;
        } else if (number <= decoding->objects.count) {
            object = decoding->objects.items[number - 1];
        }
        in->failed |= !object;
        address += get_difference(in);
        *array_push(&decoding->counts->spots) = (struct spot){object, address};
    }
}

static void put_strands(struct buffer *out, const struct path_counts *counts)
{
    u64 time = 0;

    append_number(out, counts->strands.count);
    for (size_t i = 0; i < counts->strands.count; i++) {
        const struct strand *strand = &counts->strands.items[i];

        append_number(out, strand->thread);
        append_number(out, strand->cpu);
        append_number(out, strand->is_whole);
        put_change(out, &time, strand->time);
    }
}

static void get_strands(struct reader *in, struct path_counts *counts)
{
    u64 time = 0;

    for (u64 left = get_number(in); left && !in->failed; left--) {
        struct strand *strand = array_push(&counts->strands);

        strand->thread = (u32)get_number(in);
        strand->cpu = (u16)get_number(in);
        strand->is_whole = get_number(in);
        time += get_difference(in);
        strand->time = time;
        in->failed |= strand->cpu >= MAX_CPUS;
    }
}

static void put_contexts(struct buffer *out, const struct path_counts *counts)
{
    u64 strand = 0, context = 0;

    append_number(out, counts->contexts.count - 1);
    for (size_t i = 1; i < counts->contexts.count; i++) {
        append_number(out, i - counts->contexts.items[i].parent);
        append_number(out, counts->contexts.items[i].spot);
    }
    append_number(out, counts->by_context.count);
    for (size_t i = 0; i < counts->by_context.count; i++) {
        const struct context_count *count = &counts->by_context.items[i];

        put_change(out, &strand, count->strand);
        put_change(out, &context, count->context);
        append_number(out, count->instructions);
        append_number(out, count->calls);
        append_number(out, count->ticks);
    }
}

static void get_contexts(struct reader *in, struct path_counts *counts)
{
    u64 strand = 0, context = 0;

    (void)array_push(&counts->contexts);
    for (u64 left = get_number(in); left && !in->failed; left--) {
        u64 own = counts->contexts.count, parent = own - get_number(in), spot = get_number(in);

        in->failed |= parent >= own || spot >= counts->spots.count;
        *array_push(&counts->contexts) = (struct context){(u32)parent, (u32)spot};
    }
    for (u64 left = get_number(in); left && !in->failed; left--) {
        struct context_count *count = array_push(&counts->by_context);

        count->strand = get_index(in, &strand, counts->strands.count);
        count->context = get_index(in, &context, counts->contexts.count);
        count->instructions = get_number(in);
        count->calls = get_number(in);
        count->ticks = get_number(in);
    }
}

static void put_blocks(struct buffer *out, const struct path_counts *counts)
{
    u64 spot = 0, strand = 0, index = 0;

    append_number(out, counts->blocks.count);
    for (size_t i = 0; i < counts->blocks.count; i++) {
        const struct code_block *block = &counts->blocks.items[i];

        put_change(out, &spot, block->spot);
        append_bytes(out,
                     (struct bytes){counts->instruction_sizes.data + block->sizes, block->length});
    }
    append_number(out, counts->by_block.count);
    for (size_t i = 0; i < counts->by_block.count; i++) {
        const struct block_count *count = &counts->by_block.items[i];

        put_change(out, &strand, count->strand);
        put_change(out, &index, count->block);
        append_number(out, count->runs);
        append_number(out, count->taken);
    }
}

static void get_blocks(struct reader *in, struct path_counts *counts)
{
    u64 spot = 0, strand = 0, index = 0;

    for (u64 left = get_number(in); left && !in->failed; left--) {
        u32 first = get_index(in, &spot, counts->spots.count);
        struct bytes sizes = get_bytes(in);

        in->failed |= !sizes.size;
        *array_push(&counts->blocks) =
            (struct code_block){first, (u32)sizes.size, counts->instruction_sizes.size};
        buffer_append(&counts->instruction_sizes, sizes.data, sizes.size);
    }
    for (u64 left = get_number(in); left && !in->failed; left--) {
        struct block_count *count = array_push(&counts->by_block);

        count->strand = get_index(in, &strand, counts->strands.count);
        count->block = get_index(in, &index, counts->blocks.count);
        count->runs = get_number(in);
        count->taken = get_number(in);
    }
}

static void put_edges(struct buffer *out, const struct path_counts *counts)
{
    u64 strand = 0, from = 0;

    append_number(out, counts->by_edge.count);
    for (size_t i = 0; i < counts->by_edge.count; i++) {
        const struct edge_count *edge = &counts->by_edge.items[i];

        put_change(out, &strand, edge->strand);
        put_change(out, &from, edge->from);
        append_number(out, edge->to);
        append_number(out, edge->calls);
        append_number(out, edge->instructions);
    }
}

static void get_edges(struct reader *in, struct path_counts *counts)
{
    u64 strand = 0, from = 0;

    for (u64 left = get_number(in); left && !in->failed; left--) {
        struct edge_count *edge = array_push(&counts->by_edge);

        edge->strand = get_index(in, &strand, counts->strands.count);
        edge->from = get_index(in, &from, counts->spots.count);
        edge->to = (u32)get_number(in);
        edge->calls = get_number(in);
        edge->instructions = get_number(in);
        in->failed |= edge->to >= counts->spots.count;
    }
}

void path_counts_encode(const struct path_counts *counts, struct buffer *out)
{
    append_number(out, counts->packet_bytes);
    append_number(out, counts->breaks.gaps);
    append_number(out, counts->breaks.overflows);
    append_number(out, counts->breaks.errors);
    append_bytes(out, bytes_of_text(counts->breaks.first_error ?: ""));
    append_number(out, counts->is_folded);
    put_spots(out, counts);
    put_strands(out, counts);
    put_contexts(out, counts);
    put_blocks(out, counts);
    put_edges(out, counts);
}

struct path_counts *path_counts_decode(struct trace *trace, struct bytes bytes)
{
    struct path_counts *counts = xcalloc(1, sizeof(*counts));
    struct decoding decoding = {.in = reader_over(bytes), .trace = trace, .counts = counts};
    struct reader *in = &decoding.in;

    /* No mapping names these two. */
    trace_kernel(trace);
    trace_unknown_place(trace);

    counts->packet_bytes = get_number(in);
    counts->breaks.gaps = get_number(in);
    counts->breaks.overflows = get_number(in);
    counts->breaks.errors = get_number(in);
    counts->breaks.first_error = pool_text(&trace->pool, get_bytes(in));
    counts->is_folded = get_number(in);
    get_spots(&decoding);
    get_strands(in, counts);
    get_contexts(in, counts);
    get_blocks(in, counts);
    get_edges(in, counts);
    free(decoding.objects.items);
    if (!in->failed)
        return counts;
    path_counts_free(counts);
    return NULL;
}

void path_counts_free(struct path_counts *counts)
{
    if (!counts)
        return;
    free(counts->spots.items);
    free(counts->strands.items);
    free(counts->contexts.items);
    free(counts->by_context.items);
    free(counts->blocks.items);
    free(counts->instruction_sizes.data);
    free(counts->by_block.items);
    free(counts->by_edge.items);
    free(counts);
}
