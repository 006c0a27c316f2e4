#include "host/trace/globals.h"

#include <inttypes.h>

struct globals globals_of(struct trace *trace)
{
    struct globals globals = {.trace = trace};
    struct map listed = {0};

    for (size_t i = 0; i < trace->mappings.all.count; i++) {
        const struct mapping *code = trace->mappings.all.items[i];

        if (code->kind != MAPPING_FILE || !(code->access & MAPPING_EXECUTE) ||
            map_slot(&listed, code->object->id, code->start)->number++)
            continue;

        /* A segment need not start at a page, so the first byte mapped may lie before it. */
        const struct segment *text = first_code_segment(object_tables(code->object));
        if (text)
            *array_push(&globals.files) = (struct loaded_file){
                code, code->start - code->offset - (text->address - text->offset)};
    }
    free(listed.entries);
    return globals;
}

static struct data_object whole_segment(struct trace *trace, const struct loaded_file *loaded,
                                        const struct segment *segment)
{
    const struct object *file = loaded->code->object;

    return (struct data_object){
        .kind = DATA_GLOBAL,
        .name =
            pool_printf(&trace->pool, "[data of %s+%#" PRIx64 "]", file->name, segment->address),
        .file = file->name,
        .start = loaded->bias + segment->address,
        .size = segment->memory_size,
    };
}

static struct data_object variable(const struct loaded_file *loaded, const struct symbol *symbol)
{
    struct object *file = loaded->code->object;

    return (struct data_object){
        .kind = DATA_GLOBAL,
        .name = object_symbol_name(file, symbol),
        .file = file->name,
        .start = loaded->bias + symbol->start,
        .size = symbol->size,
    };
}

static const struct data_object *global_in(struct globals *globals,
                                           const struct loaded_file *loaded,
                                           const struct segment *segment, u64 address)
{
    const struct symbol *symbol = object_variable(loaded->code->object, address - loaded->bias);
    union map_value *slot = map_slot(&globals->known, (uintptr_t)loaded,
                                     symbol ? (uintptr_t)symbol : (uintptr_t)segment);

    if (!slot->pointer)
        slot->pointer = data_object_keep(globals->trace,
                                         symbol ? variable(loaded, symbol)
                                                : whole_segment(globals->trace, loaded, segment));
    return slot->pointer;
}

/* .bss is anonymous memory, so the way to a segment leads through its file's code. */
static const struct segment *segment_at(const struct globals *globals, u64 address, u64 time,
                                        const struct loaded_file **owner)
{
    for (size_t i = 0; i < globals->files.count; i++) {
        const struct loaded_file *loaded = *owner = &globals->files.items[i];
        const struct segment *segment =
            segment_find(object_tables(loaded->code->object), address - loaded->bias);
        const struct mapping *now =
            segment ? mappings_find(&globals->trace->mappings, loaded->code->start, time, NULL)
                    : NULL;

        if (now && now->object == loaded->code->object && now->start == loaded->code->start)
            return segment;
    }
    return NULL;
}

const struct data_object *globals_find(struct globals *globals, u64 address, u64 time)
{
    const struct loaded_file *loaded;
    const struct segment *segment = segment_at(globals, address, time, &loaded);

    return segment ? global_in(globals, loaded, segment, address) : NULL;
}

bool globals_bss_in(const struct globals *globals, const struct mapping *memory,
                    struct mapping *bss)
{
    const struct loaded_file *loaded;
    const struct segment *segment =
        memory->kind == MAPPING_ANONYMOUS && !(memory->access & MAPPING_EXECUTE)
            ? segment_at(globals, memory->start, memory->time, &loaded)
            : NULL;

    if (!segment)
        return false;

    u64 skipped = memory->start - loaded->bias - segment->address;
    *bss = *memory;
    bss->kind = MAPPING_FILE;
    bss->object = loaded->code->object;
    bss->offset = segment->offset + skipped;
    bss->size = MIN(memory->size, segment->memory_size - skipped);
    return true;
}

void globals_release(struct globals *globals)
{
    free(globals->files.items);
    free(globals->known.entries);
}
