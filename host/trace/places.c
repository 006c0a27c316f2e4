/* Names an address in an object: its function, its inlined frames and their lines. */
#include <ctype.h>
#include <inttypes.h>

#include "host/elf/demangle.h"
#include "host/elf/elf_source.h"
#include "host/trace/objects.h"
#include "lib/string.h"

const char *object_display_name(struct object *object, const char *name)
{
    char *plain = object->origin == ORIGIN_FILE ? demangle(name) : NULL;
    const char *safe = pool_text(&object->set->pool, bytes_of_text(plain ? plain : name));

    free(plain);
    return safe;
}

/* "libz.so" for libz.so.1.2, and "_json.so" for _json.cpython-311-x86_64-linux-gnu.so. */
static const char *short_name(struct object *object)
{
    const char *name = object->name, *end = name;

    if (!strstr(name, ".so"))
        return name;
    while (*end != '.' || isdigit((u8)end[1]))
        end++;
    return pool_printf(&object->set->pool, "%.*s.so", (int)(end - name), name);
}

const char *object_given_name(struct object *object, const struct symbol *symbol)
{
    bool is_in_file = object->origin == ORIGIN_FILE;

    return object_display_name(object, is_in_file ? elf_file_symbol_name(object->file, symbol)
                                                  : symbol->name);
}

const char *object_symbol_name(struct object *object, const struct symbol *symbol)
{
    const char *name = object_given_name(object, symbol);

    if (*name)
        return name;
    return pool_printf(&object->set->pool, "%s+0x%" PRIx64, short_name(object), symbol->start);
}

/* `name` is from a pool, where equal strings have one address. */
static struct function *function_named(struct object *object, const char *name, bool inlined)
{
    struct objects *set = object->set;
    /* A runtime compiles one function many times, and in many processes. */
    u64 owner = object->kind == OBJECT_JIT ? UINT32_MAX : object->id;
    union map_value *slot =
        map_slot(&set->functions_by_name, (uintptr_t)name, owner << 1 | inlined);

    if (!slot->pointer) {
        struct function *function = slot->pointer = pool_alloc(&set->pool, sizeof(*function));

        *function = (struct function){(u32)set->functions.count, name, object, inlined};
        *array_push(&set->functions) = function;
    }
    return slot->pointer;
}

static const char *name_of_unknown_code(struct object *object)
{
    return pool_printf(&object->set->pool, object->name[0] == '[' ? "%s" : "[%s]", object->name);
}

static const struct function *function_of_symbol(struct object *object, const struct symbol *symbol)
{
    object->was_named = true;
    if (object->code && symbol && *symbol->name) /* the trace's pool has made it safe and unique */
        return function_named(object, symbol->name, false);

    union map_value *slot =
        map_slot(&object->set->functions_by_symbol, (uintptr_t)symbol, object->id);
    if (!slot->pointer)
        slot->pointer = function_named(
            object, symbol ? object_symbol_name(object, symbol) : name_of_unknown_code(object),
            false);
    return slot->pointer;
}

const struct function *object_function(struct object *object, u64 address)
{
    return function_of_symbol(object, symbol_find(&object_tables(object)->functions, address));
}

static size_t copy_lines(const struct source_table *table, u64 address, struct source_line *lines)
{
    const struct source_range *range = source_find(table, address);

    if (!range)
        return 0;
    memcpy(lines, &table->lines.items[range->first_line], range->line_count * sizeof(*lines));
    return range->line_count;
}

static size_t find_lines(struct object *object, u64 address, struct source_line *lines)
{
    if (object->origin == ORIGIN_FILE)
        return elf_file_lines_at(object->file, address, lines);

    size_t count = copy_lines(&object->tables.sampled, address, lines);
    return count ? count : copy_lines(&object->tables.rows, address, lines);
}

static struct place *new_place(struct object *object, u64 address)
{
    struct objects *set = object->set;
    const struct symbol *symbol = symbol_find(&object_tables(object)->functions, address);
    struct source_line lines[MAX_INLINE_DEPTH];

    lines[0] = (struct source_line){"", "", 0};

    size_t found = find_lines(object, address, lines), depth = MAX(found, 1);
    struct place *place = pool_alloc(&set->pool, sizeof(*place) + depth * sizeof(*place->frames));

    *place = (struct place){set->place_count++, (u32)depth, object, address, symbol};
    for (size_t i = 0; i < depth; i++) {
        place->frames[i] = (struct source_frame){
            .function =
                i + 1 < depth
                    ? function_named(object, object_display_name(object, lines[i].inlined), true)
                    : function_of_symbol(object, symbol),
            .file = *lines[i].file ? pool_text(&set->pool, bytes_of_text(lines[i].file)) : NULL,
            .line = lines[i].line,
        };
    }
    *array_push(&object->places) = place;
    return place;
}

const struct place *object_place(struct object *object, u64 address)
{
    union map_value *slot = map_slot(&object->set->places_by_address, address, object->id);

    if (!slot->pointer)
        slot->pointer = new_place(object, address);
    return slot->pointer;
}

const struct place *object_place_of_line(struct object *object, u64 address,
                                         const struct symbol *symbol, const char *file, u32 line)
{
    struct objects *set = object->set;
    union map_value *slot = map_slot(&set->places_by_address, address, object->id);

    if (!slot->pointer) {
        struct place *place = pool_alloc(&set->pool, sizeof(*place) + sizeof(*place->frames));

        *place = (struct place){set->place_count++, 1, object, address, symbol};
        place->frames[0] = (struct source_frame){function_of_symbol(object, symbol), file, line};
        slot->pointer = place;
    }
    return slot->pointer;
}
