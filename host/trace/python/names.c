#include "host/trace/python/names.h"

#include "host/trace/objects.h"
#include "host/trace/python/line_table.h"

#define FUNCTION_SPAN   BIT(20)
#define FILE_SPAN       BIT(40)
#define FIRST_FILE      BIT(48)
#define OFFSET_IN_FILE  4096   /* a stand-in for perf begins with its header */
#define ESCAPED_BYTES   0xdc00 /* Python's code points for the bytes of a path that is no UTF-8 */
#define LAST_CODE_POINT 0x10ffff

struct python_function {
    struct object *file;
    const struct symbol *symbol;
    u32 first_line;
    struct bytes lines;
};

bool python_take_interpreter(struct trace *trace, const struct frame *frame)
{
    struct python_names *names = &trace->python;
    struct python_message message;
    struct python_interpreter interpreter;

    if (!message_decode(&python_layout, frame, &message) ||
        message.hash.size != sizeof(interpreter.hash))
        return false;
    interpreter =
        (struct python_interpreter){.version = message.version, .is_read = message.is_read};
    memcpy(&interpreter.hash, message.hash.data, message.hash.size);
    for (size_t i = 0; i < names->interpreters.count; i++) {
        if (!memcmp(&names->interpreters.items[i].hash, &interpreter.hash, message.hash.size))
            return true;
    }
    *array_push(&names->interpreters) = interpreter;
    return true;
}

static void append_utf8(struct buffer *text, u32 point)
{
    if (point < 0x80 || point - (ESCAPED_BYTES + 0x80) < 0x80) {
        *buffer_extend(text, 1) = (u8)point;
        return;
    }

    unsigned following = 1u + (point >= 0x800) + (point >= 0x10000);

    *buffer_extend(text, 1) = (u8)(0xff80 >> following | point >> 6 * following);
    while (following--)
        *buffer_extend(text, 1) = (u8)(0x80 | (point >> 6 * following & 0x3f));
}

/* Safe to print. */
static const char *text_of(struct pool *pool, struct bytes characters, u64 width)
{
    struct buffer text = {0};

    for (size_t at = 0; width && width <= sizeof(u32) && at + width <= characters.size;
         at += width) {
        u32 point = 0;

        memcpy(&point, characters.data + at, width);
        append_utf8(&text, MIN(point, LAST_CODE_POINT));
    }

    const char *kept = pool_text(pool, text.size ? bytes_of_buffer(&text) : bytes_of_text("?"));

    free(text.data);
    return kept;
}

static struct object *source_file(struct trace *trace, const char *path)
{
    struct object *file =
        objects_get(trace->objects, OBJECT_SCRIPT, bytes_of_text(path), (struct bytes){0});

    if (!file->tables.segments.count) {
        file->origin = ORIGIN_TRACE;
        *array_push(&file->tables.segments) =
            (struct segment){.address = FIRST_FILE + trace->python.file_count++ * FILE_SPAN,
                             .offset = OFFSET_IN_FILE,
                             .executable = true};
    }
    return file;
}

/* A copy, since the file's table moves as it grows. */
static const struct symbol *symbol_in(struct trace *trace, struct object *file, const char *name)
{
    union map_value *slot = map_slot(&trace->python.symbols, (uintptr_t)name, file->id);
    struct segment *segment = &file->tables.segments.items[0];

    if (!slot->pointer) {
        struct symbol *symbol = slot->pointer = pool_alloc(&trace->pool, sizeof(*symbol));

        *symbol = (struct symbol){segment->address + segment->memory_size, FUNCTION_SPAN, name};
        *array_push(&file->tables.functions) = *symbol;
        segment->file_size = segment->memory_size += FUNCTION_SPAN;
    }
    return slot->pointer;
}

bool python_take_code(struct trace *trace, const struct frame *frame)
{
    struct python_code_message code;

    if (!message_decode(&python_code_layout, frame, &code) || !code.number ||
        code.number > PYTHON_MAX_NUMBER)
        return false;
    if (map_get(&trace->python.codes, code.number, 0).pointer)
        return true;

    struct python_function *function = pool_alloc(&trace->pool, sizeof(*function));

    function->file = source_file(trace, text_of(&trace->pool, code.file, code.file_width));
    function->symbol =
        symbol_in(trace, function->file, text_of(&trace->pool, code.name, code.name_width));
    function->first_line = (u32)code.first_line;
    function->lines = pool_bytes(&trace->pool, code.lines);
    map_slot(&trace->python.codes, code.number, 0)->pointer = function;
    return true;
}

/* A place that stands for code of which we know, or show, no more than `name`. */
static const struct place *stand_in_place(struct trace *trace, const char *name)
{
    struct object *file = source_file(trace, "[python]");
    const struct symbol *symbol = symbol_in(trace, file, name);

    return object_place_of_line(file, symbol->start, symbol, NULL, 0);
}

static const struct place *place_in(const struct python_function *function, u64 position)
{
    u32 line = position < PYTHON_CODE_UNIT ? function->first_line
                                           : python_line_at(function->lines, function->first_line,
                                                            position / PYTHON_CODE_UNIT - 1);

    if (line >= FUNCTION_SPAN)
        line = 0;
    return object_place_of_line(function->file, function->symbol->start + line, function->symbol,
                                function->file->path, line);
}

const struct place *python_place(struct trace *trace, u64 frame)
{
    struct python_names *names = &trace->python;
    const struct place *place = map_get(&names->places, frame, 0).pointer;

    if (likely(place))
        return place;

    const struct python_function *function =
        map_get(&names->codes, python_frame_number(frame), 0).pointer;

    if (!function) /* in a live trace, its name may yet come */
        return stand_in_place(trace, "[unnamed Python code]");
    place = place_in(function, frame & PYTHON_POSITION_MASK);
    map_slot(&names->places, frame, 0)->pointer = (void *)place;
    return place;
}

static bool is_in_interpreter(const struct python_names *names, const struct place *place)
{
    /* A trampoline of -X perf, which only repeats its function's name. */
    bool is_trampoline = place->object->kind == OBJECT_JIT &&
                         !strncmp(place_function(place)->name, "py::", strlen("py::"));

    for (size_t i = 0; i < names->interpreters.count; i++) {
        const struct python_interpreter *each = &names->interpreters.items[i];

        if (each->is_read &&
            (is_trampoline || !memcmp(&each->hash, &place->object->key, sizeof(each->hash))))
            return true;
    }
    return false;
}

/* 3.13 puts a frame of its own under each __init__ that it calls with no C frame. */
static bool is_shim(const struct place *place)
{
    return place->object->path[0] == '_' && !strcmp(place->object->path, "__init__");
}

static bool has_python_frames(const struct stack *stack)
{
    for (size_t i = stack->kernel_depth; i < stack->depth; i++) {
        if (stack->places[i]->object->kind == OBJECT_SCRIPT)
            return true;
    }
    return false;
}

void python_finish_stack(struct trace *trace, struct stack *stack, struct stack_storage *storage)
{
    const struct python_names *names = &trace->python;
    /* As Python starts and ends, no function of the program's can take the interpreter's time. */
    bool needs_stand_in = names->hides_native && !has_python_frames(stack);
    size_t kept = 0;

    for (size_t i = 0; i < stack->depth; i++) {
        const struct place *place = stack->places[i];
        u64 address = stack->addresses[i];

        if (names->hides_native && i >= stack->kernel_depth && is_in_interpreter(names, place)) {
            if (!needs_stand_in)
                continue;
            place = stand_in_place(trace, "[interpreter]");
            needs_stand_in = false;
        }
        if (place->object->kind == OBJECT_SCRIPT) {
            if (is_shim(place))
                continue;
            address = place->address + (kept != stack->kernel_depth); /* as a return address */
        }
        storage->addresses[kept] = address;
        storage->places[kept++] = place;
    }
    stack->depth = (u16)kept;
    stack->addresses = storage->addresses;
}

void python_names_release(struct python_names *names)
{
    free(names->interpreters.items);
    free(names->codes.entries);
    free(names->symbols.entries);
    free(names->places.entries);
}
