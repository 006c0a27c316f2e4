#include "host/report/annotate/listing.h"

#include <inttypes.h>

#include "host/trace/object_code.h"
#include "host/trace/precise.h"
#include "host/util/text.h"

#define MOST_FILES_NAMED 2 /* in notes, for each state */

struct making {
    struct listing *listing;
    const struct code_span *span;
    struct map lines_seen, files_seen;
};

static const struct source_text *file_of(struct making *making, u64 address, const char *name)
{
    struct listing *listing = making->listing;

    if (!*name)
        return NULL;

    const struct source_text *file =
        source_text_of(listing->texts, making->span->object, address, name);
    if (!map_slot(&making->files_seen, (uintptr_t)file, 0)->number++)
        *array_push(&listing->files) = file;
    return file;
}

static const struct listed_line *line_under(struct making *making, const struct listed_line *caller,
                                            u64 address, const struct source_line *line)
{
    struct listing *listing = making->listing;
    u64 key[] = {(uintptr_t)caller, (uintptr_t)line->inlined, (uintptr_t)line->file, line->line};
    union map_value *slot =
        map_slot_of_bytes(&making->lines_seen, (struct bytes){(const u8 *)key, sizeof(key)});

    if (!slot->pointer) {
        struct listed_line *listed = slot->pointer = pool_alloc(&listing->pool, sizeof(*listed));

        *listed = (struct listed_line){.id = (u32)listing->lines.count,
                                       .depth = caller ? caller->depth + 1 : 0,
                                       .caller = caller,
                                       .inlined = line->inlined,
                                       .file = file_of(making, address, line->file),
                                       .number = line->line};
        *array_push(&listing->lines) = listed;
    }
    return slot->pointer;
}

static const char *name_of_reference(const struct making *making, const struct instruction *decoded)
{
    const struct code_span *span = making->span;
    u64 address = decoded->target ?: decoded->data;
    const struct symbol *symbol = address ? object_symbol_at(span->object, address) : NULL;

    if (!symbol || (symbol->start == span->start && decoded->flow != FLOW_CALL))
        return NULL;

    const char *name = object_symbol_name(span->object, symbol);
    if (address == symbol->start)
        return name;
    return pool_printf(&making->listing->pool, "%s+0x%" PRIx64, name, address - symbol->start);
}

/* `code` is empty where the trace lacks it, and `figure` may be NULL. Returns the instruction's
 * size. */
static size_t add_instruction(struct making *making, u64 address, struct bytes code,
                              const struct figure *figure)
{
    struct listing *listing = making->listing;
    struct object *object = making->span->object;
    struct listed_instruction listed = {
        .address = address, .object = object, .decoded = instruction_decode(code, address)};
    struct source_line lines[MAX_INLINE_DEPTH];
    size_t depth = object_lines_at(object, address, lines);

    if (!subject_holds(listing->subject, lines, depth))
        return listed.decoded.size;
    if (code.size) {
        struct instruction_text text = instruction_format(code, address);

        listed.text = pool_string(&listing->pool, bytes_of_text(text.text));
        listed.refers_to = name_of_reference(making, &listed.decoded);
    }
    for (size_t i = depth > 1 || *lines[0].file ? depth : 0; i--;)
        listed.line = line_under(making, listed.line, address, &lines[i]);
    if (figure) {
        listed.cost = figure->cost;
        listed.taken = MIN(figure->taken, figure->cost.count); /* --time can part the two */
        listed.loads = figure->loads;
    }
    listed.branch = branch_figure_at(&listing->figures->records, object, address);
    if (listed.loads)
        loads_add(&listing->loads, listed.loads);
    *array_push(&listing->instructions) = listed;
    return listed.decoded.size;
}

/* That to which signal handlers return begins a byte early, for the sake of unwinders. */
static u64 first_offset(struct bytes code)
{
    static const u8 sigreturn[] = {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05};

    return code.size > sizeof(sigreturn) && !memcmp(code.data + 1, sigreturn, sizeof(sigreturn));
}

/*
 * An address with a figure is where an instruction starts, whatever decoding in a row makes of it:
 * code can hold data, or jump over a prefix.
 */
static void add_span(struct making *making)
{
    const struct code_span *span = making->span;
    const struct figure *figure = figures_from(making->listing->figures, span->object, span->start);
    struct bytes code = object_code_at(span->object, span->start);

    code.size = MIN(code.size, span->size);
    for (u64 at = figure && figure->address == span->start ? 0 : first_offset(code);
         at < span->size;) {
        const struct figure *own = figure && figure->address == span->start + at ? figure : NULL;
        u64 next = span->size;

        if (at < code.size)
            next = at + add_instruction(making, span->start + at,
                                        (struct bytes){code.data + at, code.size - at}, own);
        else if (own)
            add_instruction(making, own->address, (struct bytes){0}, own);
        if (own)
            figure = figures_after(making->listing->figures, figure);
        at = figure ? MIN(next, figure->address - span->start) : next;
    }
}

static int compare_instructions(const void *first, const void *second)
{
    const struct listed_instruction *one = first, *other = second;

    return order_of(one->object->id, other->object->id) ?: order_of(one->address, other->address);
}

void listing_make(struct listing *listing)
{
    struct making making = {.listing = listing};

    for (size_t i = 0; i < listing->subject->spans.count; i++) {
        making.span = &listing->subject->spans.items[i];
        add_span(&making);
    }
    array_sort(&listing->instructions, compare_instructions);
    free(making.lines_seen.entries);
    free(making.files_seen.entries);
}

void listing_release(struct listing *listing)
{
    free(listing->instructions.items);
    free(listing->lines.items);
    free(listing->files.items);
    pool_release(&listing->pool);
}

size_t listing_target(const struct listing *listing, size_t index)
{
    const struct listed_instruction *all = listing->instructions.items;
    struct listed_instruction key = {.address = all[index].decoded.target,
                                     .object = all[index].object};

    if (!key.address || all[index].decoded.flow == FLOW_CALL)
        return SIZE_MAX;

    const struct listed_instruction *target =
        bsearch(&key, all, listing->instructions.count, sizeof(key), compare_instructions);
    return target ? (size_t)(target - all) : SIZE_MAX;
}

static const char *note_on_code(struct listing *listing)
{
    struct object *object = listing->subject->spans.items[0].object;
    bool lacks_code = false;

    if (subject_is_script(listing->subject))
        return "each line has the samples of the native code that it ran, but not of Python that "
               "it called";
    for (size_t i = 0; i < listing->instructions.count; i++)
        lacks_code |= !listing->instructions.items[i].text;
    lacks_code |= !listing->instructions.count;
    if (object_lacks_listing(object))
        return pool_printf(&listing->pool,
                           "this trace is from a baretrace that kept no %s, and %s is gone or has "
                           "changed; record again",
                           lacks_code ? "code" : "inlined frames", object->path);
    if (lacks_code && object->kind == OBJECT_JIT)
        return "a perf map has no code, so only the counted addresses are listed; a jitdump has";
    if (lacks_code)
        return "the trace has no code for this, so only the counted addresses are listed";
    if (!listing->lines.count && object->kind == OBJECT_JIT)
        return "the runtime gave no source lines for this";
    if (!listing->lines.count)
        return pool_printf(&listing->pool,
                           "%s has no source lines for this; build with -g, or install its debug "
                           "package, and record again",
                           object->name);
    return NULL;
}

static void note_files(struct listing *listing, enum source_state state, sentences *notes)
{
    size_t count = 0;

    for (size_t i = 0; i < listing->files.count; i++) {
        const struct source_text *file = listing->files.items[i];
        const char *warning =
            file->state == state ? source_text_warning(listing->texts, file) : NULL;

        if (warning && ++count <= MOST_FILES_NAMED)
            *array_push(notes) = warning;
    }
    if (count > MOST_FILES_NAMED)
        *array_push(notes) =
            pool_printf(&listing->pool, "the same holds for %zu more file%s",
                        count - MOST_FILES_NAMED, plural(count - MOST_FILES_NAMED));
}

sentences listing_notes(struct listing *listing)
{
    const char *on_code = note_on_code(listing);
    sentences notes = {0};

    if (on_code)
        *array_push(&notes) = on_code;
    for (enum source_state state = 0; state < SOURCE_STATE_COUNT; state++)
        note_files(listing, state, &notes);
    return notes;
}

const char *phrase_for_taken(struct pool *pool, u64 taken, u64 count)
{
    double share = percent(taken, count);

    if (!taken || taken == count)
        return pool_printf(pool, "%.0f%%", share);
    return pool_printf(pool, "%.2f%%", MAX(0.01, MIN(share, 99.99)));
}

const char *phrase_for_data_sources(struct pool *pool, const struct loads *loads)
{
    struct loads left = *loads;
    const char *phrase = "";

    for (;;) {
        size_t most = 0;

        for (size_t i = 1; i < DATA_SOURCE_COUNT; i++)
            most = left.by_source[i] > left.by_source[most] ? i : most;
        if (!left.by_source[most] || percent(left.by_source[most], loads->count) < 1)
            return phrase;
        phrase = pool_printf(pool, "%s%s%s %.0f%%", phrase, *phrase ? ", " : "",
                             data_source_names[most].phrase,
                             percent(left.by_source[most], loads->count));
        left.by_source[most] = 0;
    }
}
