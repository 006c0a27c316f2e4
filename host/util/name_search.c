#include "host/util/name_search.h"

#include <fnmatch.h>

#include "host/util/function_name.h"
#include "lib/string.h"

static bool is_shortened_from(const char *typed, const char *name)
{
    const char *elision = strstr(typed, ELISION);

    if (!elision || strncmp(typed, name, (size_t)(elision - typed)) != 0)
        return false;

    struct pool pool = {0};
    const char *shown = "";

    for (unsigned depth = 0; strcmp(shown, typed) != 0 && strcmp(shown, name) != 0; depth++)
        shown = name_elided(&pool, name, depth);

    bool is_same = !strcmp(shown, typed);
    pool_release(&pool);
    return is_same;
}

bool name_is_copy_of(const char *typed, const char *name)
{
    size_t length = strlen(typed);

    return !strncmp(typed, name, length) && name_length_without_copy(name) == length;
}

enum name_fit name_fit(const char *typed, const char *name)
{
    if (!strcmp(typed, name))
        return FIT_EXACT;
    if (!fnmatch(typed, name, 0) || is_shortened_from(typed, name) || name_is_copy_of(typed, name))
        return FIT_LOOSE;
    return FIT_NONE;
}

/* Such as __strcmp_avx2 for strcmp, or ns::Type::run for run. */
static void add_holder(struct name_search *search, const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(search->holders); i++) {
        if (!search->holders[i])
            search->holders[i] = pool_string(&search->pool, bytes_of_text(name));
        if (!strcmp(search->holders[i], name))
            return;
    }
}

/* `part` is all of `name`, or its end. */
static void offer_as_near(struct name_search *search, const char *name, const char *part)
{
    suggestion_offer(&search->nearest, part);
    if (search->nearest.best == part) {
        search->nearest_name = pool_string(&search->pool, bytes_of_text(name));
        search->nearest.best = search->nearest_name;
    }
}

static const char *without_outer_stars(struct pool *pool, const char *typed)
{
    struct bytes core = bytes_of_text(typed + strspn(typed, "*"));

    while (core.size && core.data[core.size - 1] == '*')
        core.size--;
    return pool_string(pool, core);
}

void name_search_offer(struct name_search *search, const char *name)
{
    if (search->best == FIT_EXACT)
        return;

    enum name_fit fit = name_fit(search->typed, name);
    search->best = MAX(search->best, fit);
    if (search->best != FIT_NONE)
        return;
    if (!search->nearest.typed)
        search->nearest.typed = without_outer_stars(&search->pool, search->typed);
    if (strcasestr(name, search->nearest.typed))
        add_holder(search, name);
    offer_as_near(search, name, name);

    const char *last_scope = strrchr(name, ':') ?: strrchr(name, '.');
    if (last_scope)
        offer_as_near(search, name, last_scope + 1);
}

bool name_search_takes(const struct name_search *search, const char *name)
{
    if (search->best == FIT_EXACT)
        return !strcmp(search->typed, name);
    return name_fit(search->typed, name) != FIT_NONE;
}

const char *name_search_hint(struct name_search *search)
{
    struct pool *pool = &search->pool;
    const char *first = search->holders[0] ?: search->nearest_name;

    if (!first)
        return "";

    const char *names = name_shortened(pool, first);
    for (size_t i = 1; i < ARRAY_SIZE(search->holders) && search->holders[i]; i++) {
        const char *name = name_shortened(pool, search->holders[i]);

        if (name == search->holders[i] || !strstr(names, name))
            names = pool_printf(pool, "%s or %s", names, name);
    }
    return pool_printf(pool, "; did you mean %s?", pool_text(pool, bytes_of_text(names)));
}

void name_search_release(struct name_search *search)
{
    pool_release(&search->pool);
}
