#include "host/util/function_name.h"

#include <ctype.h>
#include <stdlib.h>

#include "host/util/text.h"

#define LONGEST_SHORT_NAME 60
#define WHOLE_DEPTH        16 /* from here on, nothing is left out */

static bool ends_with(const char *name, size_t length, const char *ending)
{
    size_t size = strlen(ending);

    return length >= size && !memcmp(name + length - size, ending, size);
}

static size_t without_last_ending(const char *name, size_t length)
{
    /* Only these have no number. Go writes package.function, so it could have a "main.part". */
    static const char *const plain[] = {".cold", ".localalias", ".abi0"};
    static const char *const numbered[] = {".cold.",     ".part.", ".isra.",   ".constprop.",
                                           ".lto_priv.", ".llvm.", ".__uniq.", ".specialized."};
    size_t stem = length;

    while (stem && isdigit((u8)name[stem - 1]))
        stem--;
    for (size_t i = 0; i < ARRAY_SIZE(numbered) && stem < length; i++) {
        if (ends_with(name, stem, numbered[i]))
            return stem - strlen(numbered[i]);
    }
    for (size_t i = 0; i < ARRAY_SIZE(plain); i++) {
        if (ends_with(name, length, plain[i]))
            return length - strlen(plain[i]);
    }
    return length;
}

size_t name_length_without_copy(const char *name)
{
    for (size_t length = strlen(name);;) {
        size_t shorter = without_last_ending(name, length);

        if (!shorter || shorter == length)
            return length;
        length = shorter;
    }
}

/* How many characters from `at` belong together: the brackets of an operator open nothing. */
static size_t token_size(const char *name, size_t at)
{
    static const char *const operators[] = {"<=>", "<<=", ">>=", "<< ", "< ", "<<",
                                            ">>",  "<=",  ">=",  "()",  "<",  ">"};

    for (size_t i = 0; i < ARRAY_SIZE(operators) && ends_with(name, at, "operator"); i++) {
        if (!strncmp(name + at, operators[i], strlen(operators[i])))
            return strlen(operators[i]);
    }
    return strncmp(name + at, "->", 2) ? 1 : 2;
}

/* 1 for a bracket that opens, -1 for one that closes, else 0. */
static int bracket_at(const char *name, size_t at)
{
    if (ends_with(name, at, "operator") && name[at] != '[')
        return 0;
    return !!strchr("<([", name[at]) - !!strchr(">)]", name[at]);
}

size_t name_length_in_list(const char *names)
{
    int depth = 0;
    size_t at = 0;

    for (; names[at] && (depth > 0 || names[at] != ','); at += token_size(names, at))
        depth += bracket_at(names, at);
    return depth ? strcspn(names, ",") : at;
}

/* Not so "(anonymous namespace)", Go's "main.(*T)" or Rust's "<T as Trait>" and "<impl T>". */
static bool opens_arguments(const char *name, size_t at)
{
    if (ends_with(name, at, "::"))
        return name[at] == '<' && strncmp(name + at, "<impl ", strlen("<impl ")) != 0;
    return at && name[at] != '[' &&
           (isalnum((u8)name[at - 1]) || strchr("_>)]=*", name[at - 1]) ||
            ends_with(name, at, "< "));
}

struct eliding {
    struct buffer text;
    unsigned depth;
    ARRAY(bool) open; /* for each bracket, whether it holds arguments */
    unsigned lists;   /* how many of those do */
    size_t cut;       /* where the list that is too deep began */
};

static void open_bracket(struct eliding *eliding, bool holds_arguments)
{
    *array_push(&eliding->open) = holds_arguments;
    if (holds_arguments && eliding->lists++ == eliding->depth)
        eliding->cut = eliding->text.size + 1;
}

static void close_bracket(struct eliding *eliding)
{
    if (eliding->open.items[--eliding->open.count] && --eliding->lists == eliding->depth &&
        eliding->text.size > eliding->cut + strlen(ELISION)) {
        eliding->text.size = eliding->cut;
        buffer_append(&eliding->text, ELISION, strlen(ELISION));
    }
}

const char *name_elided(struct pool *pool, const char *name, unsigned depth)
{
    struct eliding eliding = {.depth = depth};
    size_t at = 0;

    while (name[at] && depth < WHOLE_DEPTH) {
        size_t size = token_size(name, at);
        int bracket = bracket_at(name, at);

        if (bracket < 0 && !eliding.open.count)
            break;
        if (bracket < 0)
            close_bracket(&eliding);
        if (bracket > 0)
            open_bracket(&eliding, opens_arguments(name, at));
        buffer_append(&eliding.text, name + at, size);
        at += size;
    }
    if (at && !name[at] && !eliding.open.count)
        name = pool_string(pool, bytes_of_buffer(&eliding.text));
    free(eliding.open.items);
    free(eliding.text.data);
    return name;
}

unsigned name_depth_that_fits(struct pool *pool, const char *name)
{
    unsigned depth = 0;

    if (text_width(name) <= LONGEST_SHORT_NAME || !strstr(name, "::"))
        return WHOLE_DEPTH;
    while (text_width(name_elided(pool, name, depth + 1)) <= LONGEST_SHORT_NAME)
        depth++;
    return depth;
}

const char *name_shortened(struct pool *pool, const char *name)
{
    return name_elided(pool, name, name_depth_that_fits(pool, name));
}

struct shortening {
    const char *whole, *shown;
    unsigned depth;
};

/* Shows one more level of each name that looks like another. False if none does. */
static bool deepen_alike(struct pool *pool, struct shortening *all, size_t count)
{
    struct map owners = {0}, shared = {0};
    bool deepened = false;

    for (size_t i = 0; i < count; i++) {
        union map_value *owner = map_slot_of_bytes(&owners, bytes_of_text(all[i].shown));

        if (!owner->pointer)
            owner->pointer = &all[i];
        else if (strcmp(((struct shortening *)owner->pointer)->whole, all[i].whole) != 0)
            map_slot_of_bytes(&shared, bytes_of_text(all[i].shown))->number = 1;
    }
    for (size_t i = 0; i < count; i++) {
        if (all[i].depth < WHOLE_DEPTH &&
            map_get_of_bytes(&shared, bytes_of_text(all[i].shown)).number) {
            all[i].shown = name_elided(pool, all[i].whole, ++all[i].depth);
            deepened = true;
        }
    }
    free(owners.entries);
    free(shared.entries);
    return deepened;
}

void names_shorten_apart(struct pool *pool, const char **const *names, size_t count)
{
    struct shortening *all = xcalloc(count + 1, sizeof(*all));
    bool has_short = false;

    for (size_t i = 0; i < count; i++) {
        unsigned depth = name_depth_that_fits(pool, *names[i]);

        all[i] = (struct shortening){*names[i], name_elided(pool, *names[i], depth), depth};
        has_short |= depth < WHOLE_DEPTH;
    }
    while (has_short && deepen_alike(pool, all, count))
        ;
    for (size_t i = 0; i < count; i++)
        *names[i] = all[i].shown;
    free(all);
}
