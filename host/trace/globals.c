#include "host/trace/globals.h"

#include <inttypes.h>

struct loaded_file {
    const struct mapping *code;
    u64 bias;
};

typedef ARRAY(struct loaded_file) file_list;

static void add_file(struct globals *globals, const struct mapping *code)
{
    const struct segment *text = first_code_segment(object_tables(code->object));

    if (!text)
        return;

    file_list *files = map_block(&globals->files, code->space->id, 0, sizeof(*files));

    /* A segment need not start at a page, so the first byte mapped may lie before it. */
    *array_push(files) =
        (struct loaded_file){code, code->start - code->offset - (text->address - text->offset)};
}

struct globals globals_of(struct trace *trace)
{
    struct globals globals = {.trace = trace};
    struct map listed = {0};

    for (size_t i = 0; i < trace->spaces.mappings.count; i++) {
        const struct mapping *code = trace->spaces.mappings.items[i];
        u64 key[] = {code->space->id, code->object->id, code->start};

        if (code->kind == MAPPING_FILE && code->access & MAPPING_EXECUTE &&
            !map_slot_of_bytes(&listed, (struct bytes){(const u8 *)key, sizeof(key)})->number++)
            add_file(&globals, code);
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
        .variable_of = file,
        .variable = symbol->start,
    };
}

static struct data_object *global_in(struct globals *globals, const struct space *space,
                                     const struct loaded_file *loaded,
                                     const struct segment *segment, u64 address)
{
    const struct symbol *symbol = object_variable(loaded->code->object, address - loaded->bias);
    const void *key[] = {space, loaded, symbol ? (const void *)symbol : segment};
    union map_value *slot =
        map_slot_of_bytes(&globals->known, (struct bytes){(const u8 *)key, sizeof(key)});

    if (!slot->pointer)
        slot->pointer = data_object_keep(globals->trace,
                                         symbol ? variable(loaded, symbol)
                                                : whole_segment(globals->trace, loaded, segment));
    return slot->pointer;
}

static bool is_still_loaded(const struct loaded_file *loaded, const struct space *space, u64 time)
{
    const struct mapping *now = space_find(space, loaded->code->start, time, NULL);

    return now && now->object == loaded->code->object && now->start == loaded->code->start;
}

/* .bss is anonymous memory, so the way to a segment leads through its file's code. */
static const struct segment *segment_at(const struct globals *globals, const struct space *space,
                                        u64 address, u64 time, const struct loaded_file **owner)
{
    for (const struct space *loader = space; loader; loader = loader->elder) {
        const file_list *files = map_get(&globals->files, loader->id, 0).pointer;

        for (size_t i = 0; files && i < files->count; i++) {
            const struct loaded_file *loaded = &files->items[i];
            const struct segment *segment =
                segment_find(object_tables(loaded->code->object), address - loaded->bias);

            if (segment && is_still_loaded(loaded, space, time)) {
                *owner = loaded;
                return segment;
            }
        }
    }
    return NULL;
}

struct data_object *globals_find(struct globals *globals, const struct space *space, u64 address,
                                 u64 time)
{
    const struct loaded_file *loaded;
    const struct segment *segment = segment_at(globals, space, address, time, &loaded);

    return segment ? global_in(globals, space, loaded, segment, address) : NULL;
}

bool globals_bss_in(const struct globals *globals, const struct mapping *memory,
                    struct mapping *bss)
{
    const struct loaded_file *loaded;
    const struct segment *segment =
        memory->kind == MAPPING_ANONYMOUS && !(memory->access & MAPPING_EXECUTE)
            ? segment_at(globals, memory->space, memory->start, memory->time, &loaded)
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
    map_release_arrays(&globals->files);
    free(globals->known.entries);
}
