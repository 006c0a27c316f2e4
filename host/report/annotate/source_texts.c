#include "host/report/annotate/source_texts.h"

#include <ctype.h>

#include "host/elf/source_file.h"
#include "host/trace/object_code.h"
#include "host/util/mapped_file.h"
#include "host/util/path.h"
#include "lib/string.h"

#define TAB_WIDTH    8
#define LONGEST_LINE 400 /* in bytes; generated code can be all one line */

/* `known` is NULL if the trace has no hash to check it by. */
static bool try_path(struct source_text *text, const char *path, const struct source_file *known)
{
    struct bytes content;

    if (!source_file_read(path, &content))
        return false;

    struct content_hash hash = content_hash(content);
    if (known && memcmp(&hash, &known->hash, sizeof(hash)) != 0) {
        text->state = SOURCE_CHANGED;
        unmap_file(content);
        return false;
    }
    text->content = content;
    text->state = SOURCE_UNCHECKED;
    if (known)
        text->state = known->is_newer ? SOURCE_NEWER : SOURCE_SAME;
    return true;
}

/* Tries ever shorter ends of `path` under the folder. */
static bool try_folder(struct source_text *text, const char *folder, const char *path,
                       const struct source_file *known)
{
    bool is_found = false;

    for (const char *end = path; end && !is_found; end = strchr(end, '/')) {
        end += strspn(end, "/");

        char *candidate = path_join(folder, end);
        is_found = try_path(text, candidate, known);
        free(candidate);
    }
    return is_found;
}

static void find_content(const struct source_texts *texts, struct source_text *text,
                         const struct source_file *known)
{
    const char *path = known ? known->path : text->name;

    if (!known && !texts->takes_unchecked) {
        text->state = SOURCE_UNTRUSTED;
        return;
    }
    if (texts->folder && try_folder(text, texts->folder, path, known))
        return;
    if (try_path(text, path, known) || !known)
        return;

    /* A tree that has moved. Any other file that merely has the name says nothing of this one. */
    enum source_state state = text->state;
    if (!try_folder(text, ".", path, known))
        text->state = state;
}

static void split_lines(struct source_text *text)
{
    for (size_t at = 0; at < text->content.size;) {
        const u8 *start = text->content.data + at;
        const u8 *end = memchr(start, '\n', text->content.size - at);
        size_t size = end ? (size_t)(end - start) : text->content.size - at;

        *array_push(&text->lines) = (struct bytes){start, size};
        at += size + 1;
    }
}

const struct source_text *source_text_of(struct source_texts *texts, struct object *object,
                                         u64 address, const char *name)
{
    union map_value *slot = map_slot(&texts->by_name, (uintptr_t)name, object->id);
    struct source_file known;

    if (slot->pointer)
        return slot->pointer;

    struct source_text *text = slot->pointer = pool_alloc(&texts->pool, sizeof(*text));
    *text = (struct source_text){.name = name, .state = SOURCE_UNWANTED};
    if (texts->takes_none)
        return text;
    text->state = SOURCE_MISSING;
    find_content(texts, text, object_source_file(object, address, name, &known) ? &known : NULL);
    split_lines(text);
    return text;
}

const char *source_text_line(struct source_texts *texts, const struct source_text *text, u32 line)
{
    u8 expanded[LONGEST_LINE + TAB_WIDTH];
    size_t size = 0;

    if (!line || line > text->lines.count)
        return NULL;

    struct bytes raw = text->lines.items[line - 1];
    for (size_t i = 0; i < raw.size && size < LONGEST_LINE; i++) {
        bool is_tab = raw.data[i] == '\t';

        do
            expanded[size++] = is_tab ? ' ' : raw.data[i];
        while (is_tab && size % TAB_WIDTH);
    }
    while (size && isspace(expanded[size - 1]))
        size--;
    return pool_text(&texts->pool, (struct bytes){expanded, size});
}

const char *source_state_key(enum source_state state)
{
    static const char *const keys[] = {
        [SOURCE_SAME] = "same",           [SOURCE_NEWER] = "newer",
        [SOURCE_UNCHECKED] = "unchecked", [SOURCE_CHANGED] = "changed",
        [SOURCE_MISSING] = "missing",     [SOURCE_UNTRUSTED] = "unchecked",
        [SOURCE_UNWANTED] = "unwanted",
    };

    return keys[state];
}

const char *source_text_warning(struct source_texts *texts, const struct source_text *text)
{
    static const char *const phrases[] = {
        [SOURCE_NEWER] = "is newer than the file that was built from it, so its lines may not fit",
        [SOURCE_UNCHECKED] = "may have changed since the run: the trace has no hash of it",
        [SOURCE_CHANGED] = "has changed since the run and is not shown; see annotate --source-dir",
        [SOURCE_UNTRUSTED] = "is not quoted here, since the trace has no hash of it",
        [SOURCE_MISSING] = "was not found; see annotate --source-dir",
    };

    if (text->state == SOURCE_SAME || text->state == SOURCE_UNWANTED)
        return NULL;
    return pool_printf(&texts->pool, "%s %s", text->name, phrases[text->state]);
}

void source_texts_release(struct source_texts *texts)
{
    for (size_t i = 0; i < texts->by_name.capacity; i++) {
        struct source_text *text = texts->by_name.entries[i].value.pointer;

        if (text) {
            unmap_file(text->content);
            free(text->lines.items);
        }
    }
    free(texts->by_name.entries);
    pool_release(&texts->pool);
}
