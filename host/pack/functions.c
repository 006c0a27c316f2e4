#include "host/pack/functions.h"

#include "host/elf/demangle.h"
#include "host/elf/function_symbols.h"
#include "host/pack/children.h"
#include "host/util/hash.h"
#include "host/util/log.h"
#include "host/util/mapped_file.h"
#include "host/util/name_search.h"
#include "host/util/path.h"
#include "lib/string.h"

struct search {
    const char *option, *wanted;
    struct name_search function;
    char *file; /* NULL for any; free of links if it has a slash */
    function_found *found;
    void *context;

    size_t files_sent, matches, resolvers;
};

/* They last as long as the command, which reports on them as it exits. */
static ARRAY(struct search *) searches;

static bool is_wanted_file(const struct search *search, const char *path)
{
    if (!search->file)
        return true;
    if (strchr(search->file, '/'))
        return !strcmp(search->file, path);

    const char *name = path_last_part(path);
    size_t length = strlen(search->file);
    return !strncmp(name, search->file, length) && (!name[length] || name[length] == '.');
}

/* Returns each symbol's name for people. A mangled one counts only where it is typed exactly. */
static const char **offer_names(struct search *search, const struct function_symbols *symbols)
{
    const char **names = xcalloc(symbols->all.count + 1, sizeof(*names));

    for (size_t i = 0; i < symbols->all.count; i++) {
        const char *name = symbols->all.items[i].name;
        char *plain = demangle(name);

        names[i] = plain ? pool_string(&symbols->file->pool, bytes_of_text(plain)) : name;
        name_search_offer(&search->function,
                          strcmp(name, search->function.typed) ? names[i] : name);
        free(plain);
    }
    return names;
}

static bool is_wanted_function(const struct search *search, const char *symbol, const char *name)
{
    const struct name_search *function = &search->function;

    if (function->best == FIT_EXACT)
        return !strcmp(symbol, function->typed) || !strcmp(name, function->typed);
    /* A cold part is never called, and would only use up a range. */
    return !strstr(symbol, ".cold") && name_search_takes(function, name);
}

/* Such as the memcpy of before 2011, which lies beside an IFUNC and would catch no call. */
static bool is_superseded(const struct function_symbols *symbols, const struct function_symbol *old)
{
    for (size_t i = 0; old->is_old_version && i < symbols->all.count; i++) {
        const struct function_symbol *other = &symbols->all.items[i];

        if (!other->is_old_version && !strcmp(other->name, old->name))
            return other->is_resolver;
    }
    return false;
}

/* Without a sink, it only counts. */
static void search_file(struct search *search, const char *path, struct bytes content,
                        const struct frame_sink *sink)
{
    struct function_symbols symbols = function_symbols_read(path, content);
    struct map seen = {0};
    const char **names = offer_names(search, &symbols);

    for (size_t i = 0; i < symbols.all.count; i++) {
        const struct function_symbol *symbol = &symbols.all.items[i];

        if (!is_wanted_function(search, symbol->name, names[i]) ||
            is_superseded(&symbols, symbol) || map_slot(&seen, symbol->offset, 0)->number++)
            continue;
        search->resolvers += symbol->is_resolver;
        search->matches += !symbol->is_resolver;
        if (sink && !symbol->is_resolver) {
            struct content_hash hash = content_hash(content);
            struct function_place place = {
                symbol->name, {hash.bytes, sizeof(hash.bytes)}, symbol->offset, symbol->size};

            search->found(search->context, &place, sink);
        }
    }
    free(names);
    free(seen.entries);
    function_symbols_release(&symbols);
}

static void visit_file(void *context, const char *path, struct bytes content,
                       const struct frame_sink *sink)
{
    struct search *search = context;

    search->files_sent++;
    if (is_wanted_file(search, path))
        search_file(search, path, content, sink);
}

static bool search_file_at_hand(struct search *search, const char *path)
{
    struct bytes content;

    if (!is_wanted_file(search, path) || !snapshot_file(path, &content))
        return false;
    search_file(search, path, content, NULL);
    unmap_file(content);
    return true;
}

static _Noreturn void fail_to_find(struct search *search)
{
    const char *hint = name_search_hint(&search->function);
    const char *where = search->file ? search->file : "the program or its libraries";

    if (search->resolvers)
        fail("%s %s: that symbol only chooses among versions of the function; name the version "
             "that `baretrace report` shows",
             search->option, search->wanted);
    if (*hint)
        fail("%s %s: there is no such function in %s%s", search->option, search->wanted, where,
             hint);
    fail("%s %s: there is no such function in %s; it may be inlined or stripped%s", search->option,
         search->wanted, where,
         search->file ? "" : ", and one in a library that is loaded later needs @FILE");
}

static void warn_of_fruitless_searches(void)
{
    for (size_t i = 0; i < searches.count; i++) {
        const struct search *search = searches.items[i];

        if (search->files_sent && !search->matches)
            log_warning("%s %s had no effect: the job opened no %sfile with that function; check "
                        "the name, and that it is not inlined or stripped",
                        search->option, search->wanted, search->file ? "such " : "");
    }
}

/* The job may be about to make the file. NULL, with errno set, if even its folder is missing. */
static char *path_without_links(const char *path)
{
    char *real = realpath(path, NULL);

    if (real)
        return real;
    char *folder = path_folder(path), *real_folder = realpath(folder, NULL);

    real = real_folder ? path_join(real_folder, path_last_part(path)) : NULL;
    free(real_folder);
    free(folder);
    return real;
}

static struct search *new_search(const char *option, const char *wanted, bool is_open_ended)
{
    struct search *search = xcalloc(1, sizeof(*search));

    search->option = option;
    search->wanted = xstrdup(wanted);
    search->file = xstrdup(wanted);
    search->function.typed = strsep(&search->file, "@");
    if (!*search->function.typed || (search->file && !*search->file))
        fail("%s %s: expected FUNCTION or FUNCTION@FILE", option, wanted);
    if (search->file && strchr(search->file, '/')) {
        search->file =
            is_open_ended ? path_without_links(search->file) : realpath(search->file, NULL);
        if (!search->file)
            fail("%s %s: cannot find that file: %m", option, wanted);
    }
    if (!searches.count)
        atexit(warn_of_fruitless_searches);
    return *array_push(&searches) = search;
}

void job_find_function(struct job *job, const char *option, const char *wanted,
                       function_found *found, void *context)
{
    bool is_open_ended = job_may_start_programs(job);
    struct search *search = new_search(option, wanted, is_open_ended);
    bool is_at_hand = false;

    search->found = found;
    search->context = context;
    for (size_t i = 0; i < job->code_files.count; i++)
        is_at_hand |= search_file_at_hand(search, job->code_files.items[i]);
    if (!is_at_hand && search->file && strchr(search->file, '/'))
        is_at_hand = search_file_at_hand(search, search->file);
    if (!search->matches && (is_at_hand || !search->file) && (search->resolvers || !is_open_ended))
        fail_to_find(search);
    *array_push(&job->hooks) = (struct file_hook){visit_file, search};
}
