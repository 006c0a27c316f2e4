#include "host/trace/objects.h"

#include "host/elf/elf_file.h"
#include "host/elf/type_clues.h"
#include "host/trace/embedded.h"
#include "host/trace/kernel_symbols.h"
#include "host/util/text.h"

static struct content_hash identity_of(enum object_kind kind, struct bytes path, struct bytes hash)
{
    struct buffer text = {0};

    *buffer_extend(&text, 1) = (u8)kind;
    buffer_append(&text, hash.data, hash.size);
    buffer_append(&text, path.data, path.size);

    struct content_hash identity = content_hash(bytes_of_buffer(&text));
    free(text.data);
    return identity;
}

struct object *objects_add(struct objects *set, enum object_kind kind, struct bytes path)
{
    struct object *object = pool_alloc(&set->pool, sizeof(*object));

    *object = (struct object){
        .id = (u32)set->all.count,
        .kind = kind,
        .path = pool_text(&set->pool, path),
        .raw_path = pool_string(&set->pool, path),
        .set = set,
    };
    object->name = basename(object->path);
    *array_push(&set->all) = object;
    return object;
}

struct object *objects_get(struct objects *set, enum object_kind kind, struct bytes path,
                           struct bytes hash)
{
    struct content_hash identity = identity_of(kind, path, hash);
    union map_value *slot = map_slot_of_bytes(&set->by_identity, bytes_of_hash(&identity));

    if (slot->pointer)
        return slot->pointer;

    struct object *object = slot->pointer = objects_add(set, kind, path);
    object->identity = identity;
    if (hash.size == sizeof(object->key))
        memcpy(object->key.bytes, hash.data, hash.size);
    return object;
}

static struct elf_file *if_content_matches(struct elf_file *file, const struct content_hash *key)
{
    if (file) {
        struct content_hash hash = content_hash(file->content);

        if (!memcmp(&hash, key, sizeof(hash)))
            return file;
    }
    elf_file_close(file);
    return NULL;
}

static struct elf_file *open_mapped_file(const struct object *object)
{
    const struct file_source *source = object->set->source;
    struct elf_file *file = if_content_matches(elf_file_open(object->raw_path), &object->key);

    if (file || !source)
        return file;
    return if_content_matches(elf_file_of_bytes(source->find(source->context, &object->key)),
                              &object->key);
}

static struct elf_file *object_file(struct object *object)
{
    if (object->file_tried)
        return object->file;
    object->file_tried = true;
    if (object->kind == OBJECT_FILE)
        object->file = open_mapped_file(object);
    else if (object->kind == OBJECT_KERNEL || object->kind == OBJECT_VDSO)
        object->file = kernel_file_open(object->kind, object->set->kernel_build_id);
    return object->file;
}

const char *object_local_path(struct object *object)
{
    return object_file(object) ? object->file->path : NULL;
}

static bool has_safe_strings(const struct elf_file *file, const char *section)
{
    GElf_Shdr header;
    Elf_Data *data = file ? elf_getdata(elf_file_section(file, section, &header), NULL) : NULL;

    for (size_t at = 0, size; data && at < data->d_size; at += size + 1) {
        const char *name = (const char *)data->d_buf + at;

        size = strnlen(name, data->d_size - at);
        if (!text_is_safe((struct bytes){(const u8 *)name, size}))
            return false;
    }
    return true;
}

bool object_has_safe_names(struct object *object)
{
    struct elf_file *file = object_file(object);

    return text_is_safe(bytes_of_text(file->path)) && has_safe_strings(file, ".strtab") &&
           has_safe_strings(file, ".dynstr") && has_safe_strings(elf_file_debug(file), ".strtab");
}

const struct object_tables *object_tables(struct object *object)
{
    if (object->origin != ORIGIN_UNTRIED)
        return &object->tables;
    if (embedded_load(object)) {
        object->origin = ORIGIN_TRACE;
    } else if (object_file(object)) {
        object->origin = ORIGIN_FILE;
        elf_file_read_tables(object->file, &object->tables);
    } else {
        object->origin = kernel_pack_load(object) ? ORIGIN_PACK : ORIGIN_NONE;
    }
    return &object->tables;
}

u64 object_address_of_offset(struct object *object, u64 offset)
{
    const struct object_tables *tables = object_tables(object);

    for (size_t i = 0; i < tables->segments.count; i++) {
        const struct segment *segment = &tables->segments.items[i];

        if (offset - segment->offset < segment->file_size)
            return offset - segment->offset + segment->address;
    }
    return offset;
}

const struct symbol *object_variable(struct object *object, u64 address)
{
    return symbol_find(&object_tables(object)->variables, address);
}

const struct type_finding *object_type(struct object *object, enum type_clue clue, u64 address)
{
    static const struct type_finding nothing;
    const struct object_tables *tables = object_tables(object);
    const struct type_finding *known = type_findings_get(&tables->types, clue, address);

    if (known || object->origin != ORIGIN_FILE)
        return known ?: &nothing;
    return type_findings_add(&object->tables.types,
                             type_clue_follow(object->file, tables, clue, address));
}

void objects_close(struct objects *set)
{
    for (size_t i = 0; i < set->all.count; i++) {
        object_tables_release(&set->all.items[i]->tables);
        elf_file_close(set->all.items[i]->file);
        free(set->all.items[i]->places.items);
    }
    embedded_release(set);
    free(set->all.items);
    free(set->functions.items);
    free(set->by_identity.entries);
    free(set->places_by_address.entries);
    free(set->functions_by_name.entries);
    free(set->functions_by_symbol.entries);
    pool_release(&set->pool);
    free(set);
}
