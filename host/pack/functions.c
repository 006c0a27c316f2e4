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
    bool wants_entries;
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

/* With its parameters only where the word asks for them. NULL if it is not mangled. */
static char *demangle_for(const char *typed, const char *symbol)
{
    char *plain = demangle(symbol);

    if (!plain || !strchr(typed, '(') || name_fit(typed, plain) != FIT_NONE)
        return plain;

    char *signature = demangle_with_parameters(symbol);
    if (!signature)
        return plain;
    *(strstr(signature, " [clone ") ?: strchr(signature, '\0')) = '\0';
    free(plain);
    return signature;
}

/* Returns each symbol's name for people. A mangled one counts only where it is typed exactly. */
static const char **offer_names(struct search *search, const struct function_symbols *symbols)
{
    const char **names = xcalloc(symbols->all.count + 1, sizeof(*names));

    for (size_t i = 0; i < symbols->all.count; i++) {
        const char *name = symbols->all.items[i].name;
        char *plain = demangle_for(search->function.typed, name);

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

    if (search->wants_entries && strstr(symbol, ".cold"))
        return false;
    if (search->wants_entries && name_is_copy_of(function->typed, name))
        return true;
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

static bool has_go_runtime(const struct function_symbols *symbols)
{
    for (size_t i = 0; i < symbols->all.count; i++) {
        if (!strcmp(symbols->all.items[i].name, "runtime.newstack"))
            return true;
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
    bool has_go = has_go_runtime(&symbols);
    struct content_hash hash = {0};
    size_t found = 0;

    for (size_t i = 0; i < symbols.all.count; i++) {
        const struct function_symbol *symbol = &symbols.all.items[i];

        if (!is_wanted_function(search, symbol->name, names[i]) ||
            is_superseded(&symbols, symbol) || map_slot(&seen, symbol->offset, 0)->number++)
            continue;
        search->resolvers += symbol->is_resolver;
        search->matches += !symbol->is_resolver;
        if (sink && !symbol->is_resolver) {
            if (!found++)
                hash = content_hash(content);

            bool is_by_symbol = !strcmp(symbol->name, search->function.typed);
            struct function_place place = {symbol->name,
                                           is_by_symbol ? symbol->name : names[i],
                                           {hash.bytes, sizeof(hash.bytes)},
                                           symbol->offset,
                                           symbol->size,
                                           has_go && strchr(symbol->name, '.')};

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

static void find(struct job *job, const char *option, const char *wanted, function_found *found,
                 void *context, bool wants_entries)
{
    bool is_open_ended = job_may_start_programs(job);
    struct search *search = new_search(option, wanted, is_open_ended);
    bool is_at_hand = false;

    search->wants_entries = wants_entries;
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

void job_find_function(struct job *job, const char *option, const char *wanted,
                       function_found *found, void *context)
{
    find(job, option, wanted, found, context, false);
}

void job_find_entries(struct job *job, const char *option, const char *wanted,
                      function_found *found, void *context)
{
    find(job, option, wanted, found, context, true);
}
