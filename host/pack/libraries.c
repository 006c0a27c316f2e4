#include "host/pack/libraries.h"

#include <stdlib.h>

#include "host/elf/elf_needs.h"
#include "host/pack/files.h"
#include "host/pack/loader_cache.h"
#include "host/util/log.h"
#include "host/util/mapped_file.h"
#include "host/util/path.h"
#include "lib/string.h"

#define GLIBC_FOLDERS                                                                              \
    "/lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:/lib64:/usr/lib64:/lib:/usr/lib"
#define MUSL_FOLDERS      "/lib:/usr/local/lib:/usr/lib"
#define MUSL_FOLDERS_PATH "/etc/ld-musl-x86_64.path"

struct library {
    struct elf_needs needs;
    char *origin;
    const struct library *parent; /* the first that asked for it */
};

struct search {
    struct job *job;
    const char *program_name;
    bool is_musl;
    struct bytes cache;
    char *default_folders;
    ARRAY(struct library *) libraries; /* in the order of loading */
    struct map loaded_names;
};

/* Returns whether the name was new. */
static bool note_name(struct search *search, const char *name)
{
    union map_value *loaded = map_slot_of_bytes(&search->loaded_names, bytes_of_text(name));

    return !loaded->number++;
}

/* Like the loader, passes over a file for another machine, and stops at a broken one. */
static bool try_file(struct search *search, const char *path, const struct library *parent)
{
    struct bytes content;
    struct elf_needs needs;

    if (!snapshot_file(path, &content))
        return false;
    enum elf_verdict verdict = elf_needs_read(content, &needs);

    unmap_file(content);
    if (verdict == ELF_32_BIT || verdict == ELF_OTHER_MACHINE) {
        elf_needs_release(&needs);
        return false;
    }
    if (verdict != ELF_LOADABLE)
        fail_with(EXIT_CANNOT_RUN, "%s needs %s, which is %s; build or install it again",
                  search->program_name, path,
                  verdict == ELF_TRUNCATED ? "truncated" : "not a sound ELF library");

    char *real_path = job_pack_file(search->job, path);
    struct library *library = xcalloc(1, sizeof(*library));

    if (!real_path)
        fail_with(EXIT_CANNOT_RUN, "%s cannot be packed; copy it to an ordinary folder", path);
    /* The program's $ORIGIN comes from /proc/self/exe, and a library's from the name it was found
     * by. */
    *library = (struct library){needs, path_folder(parent ? path : real_path), parent};
    *array_push(&search->libraries) = library;
    *array_push(&search->job->code_files) = real_path;
    if (needs.soname)
        note_name(search, needs.soname);
    return true;
}

static char *with_variable(const char *text, const char *name, const char *value)
{
    struct buffer result = {0};
    size_t length = strlen(name);

    while (*text) {
        bool is_bare = text[0] == '$' && !strncmp(text + 1, name, length);
        bool is_braced =
            !strncmp(text, "${", 2) && !strncmp(text + 2, name, length) && text[2 + length] == '}';

        if (is_bare || is_braced) {
            buffer_append(&result, value, strlen(value));
            text += length + (is_bare ? strlen("$") : strlen("${}"));
        } else {
            buffer_append(&result, text++, 1);
        }
    }
    buffer_append(&result, "", 1);
    return (char *)result.data;
}

/* `owner` is the object whose folder $ORIGIN stands for. */
static bool try_pattern(struct search *search, const char *pattern, const struct library *owner,
                        const struct library *parent)
{
    /* $LIB is fixed when glibc is built: these are the values of Debian, Fedora and Arch. */
    static const char *const lib_values[] = {"lib/x86_64-linux-gnu", "lib64", "lib"};
    char *with_origin = with_variable(pattern, "ORIGIN", owner->origin);
    char *with_platform = with_variable(with_origin, "PLATFORM", "x86_64");
    size_t tries = strchr(with_platform, '$') ? ARRAY_SIZE(lib_values) : 1;
    bool found = false;

    for (size_t i = 0; i < tries && !found; i++) {
        char *path = with_variable(with_platform, "LIB", lib_values[i]);

        found = try_file(search, path, parent);
        free(path);
    }
    free(with_platform);
    free(with_origin);
    return found;
}

/* An empty entry in the list is the working directory. */
static bool try_folders(struct search *search, const char *folders, const struct library *owner,
                        const char *name, const struct library *parent)
{
    bool found = false;

    for (const char *next = folders; next && *folders && !found;) {
        int length = (int)strcspn(next, ":;\n");
        char *pattern = xprintf("%.*s/%s", length ? length : 1, length ? next : ".", name);

        found = try_pattern(search, pattern, owner, parent);
        free(pattern);
        next = next[length] ? next + length + 1 : NULL;
    }
    return found;
}

static bool try_library_path(struct search *search, const char *name, const struct library *parent)
{
    return try_folders(search, job_variable(search->job, "LD_LIBRARY_PATH"),
                       search->libraries.items[0], name, parent);
}

/* RPATH is handed down to the libraries of libraries. Only musl does the same with RUNPATH. */
static bool try_inherited_folders(struct search *search, const char *name,
                                  const struct library *parent)
{
    for (const struct library *owner = parent; owner; owner = owner->parent) {
        const char *folders = !owner->needs.runpath ? owner->needs.rpath
                              : search->is_musl     ? owner->needs.runpath
                                                    : NULL;

        if (try_folders(search, folders, owner, name, parent))
            return true;
    }
    return false;
}

static bool find_as_glibc(struct search *search, const char *name, const struct library *parent)
{
    if ((!parent->needs.runpath && try_inherited_folders(search, name, parent)) ||
        try_library_path(search, name, parent) ||
        try_folders(search, parent->needs.runpath, parent, name, parent))
        return true;
    const char *cached = loader_cache_find(search->cache, name);

    return (cached && try_file(search, cached, parent)) ||
           (!parent->needs.skips_default_folders &&
            try_folders(search, search->default_folders, parent, name, parent));
}

/* musl's loader is also its C library, under all of these names. */
static bool is_part_of_musl(const char *name)
{
    static const char *const prefixes[] = {"libc.",  "libpthread.", "librt.",  "libm.",
                                           "libdl.", "libutil.",    "libxnet."};

    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
        if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
            return true;
    }
    return false;
}

static bool find_as_musl(struct search *search, const char *name, const struct library *parent)
{
    return is_part_of_musl(name) || try_library_path(search, name, parent) ||
           try_inherited_folders(search, name, parent) ||
           try_folders(search, search->default_folders, parent, name, parent);
}

static bool find_among_packed(struct search *search, const char *name, const struct library *parent)
{
    struct job *job = search->job;

    for (size_t i = 0; i < job->files.count; i++) {
        const char *path = job->files.items[i].path;

        if (strcmp(path_last_part(path), name) != 0 || !try_file(search, path, parent))
            continue;
        const char *old = job_variable(job, "LD_LIBRARY_PATH");
        char *folder = path_folder(path);
        char *folders = old && *old ? xprintf("%s:%s", old, folder) : xstrdup(folder);

        job_set_variable(job, "LD_LIBRARY_PATH", folders);
        free(folders);
        free(folder);
        return true;
    }
    return false;
}

static bool find_library(struct search *search, const char *name, const struct library *parent)
{
    if (!note_name(search, name))
        return true;
    if (strchr(name, '/'))
        return try_pattern(search, name, parent, parent);
    return (search->is_musl ? find_as_musl : find_as_glibc)(search, name, parent) ||
           find_among_packed(search, name, parent);
}

/* The loader itself reports a preload that is missing, and goes on. */
static void find_preloads(struct search *search, const struct library *program)
{
    const char *preloads = job_variable(search->job, "LD_PRELOAD");
    char *list = xstrdup(preloads ? preloads : ""), *rest;

    for (char *name = strtok_r(list, ": ", &rest); name; name = strtok_r(NULL, ": ", &rest))
        find_library(search, name, program);
    free(list);
}

static void read_configuration(struct search *search)
{
    const char *path = search->is_musl ? MUSL_FOLDERS_PATH : LOADER_CACHE_PATH;
    struct bytes content = {0};

    if (snapshot_file(path, &content))
        free(job_pack_file(search->job, path));
    if (search->is_musl) {
        search->default_folders = content.size ? text_of_bytes(content) : xstrdup(MUSL_FOLDERS);
        unmap_file(content);
    } else {
        search->default_folders = xstrdup(GLIBC_FOLDERS);
        search->cache = content;
    }
}

static void find_all(struct search *search, const struct library *program)
{
    const char *interpreter = program->needs.interpreter;

    if (!try_file(search, interpreter, program))
        fail_with(EXIT_NOT_FOUND, "%s needs the loader %s, which is missing; install its C library",
                  search->program_name, interpreter);
    search->is_musl = strstr(path_last_part(interpreter), "musl");
    read_configuration(search);
    find_preloads(search, program);
    for (size_t i = 0; i < search->libraries.count; i++) {
        const struct library *library = search->libraries.items[i];

        for (size_t n = 0; n < library->needs.libraries.count; n++) {
            const char *name = library->needs.libraries.items[n];

            if (!find_library(search, name, library))
                fail_with(EXIT_NOT_FOUND,
                          "%s needs %s, which is not in the library path; add it with --file PATH",
                          search->program_name, name);
        }
    }
}

void job_pack_code(struct job *job, const char *name, const char *path)
{
    struct search search = {.job = job, .program_name = name};

    if (!try_file(&search, path, NULL))
        fail_with(EXIT_CANNOT_RUN, "%s changed while it was being read; try again", name);
    if (search.libraries.items[0]->needs.interpreter)
        find_all(&search, search.libraries.items[0]);

    for (size_t i = 0; i < search.libraries.count; i++) {
        elf_needs_release(&search.libraries.items[i]->needs);
        free(search.libraries.items[i]->origin);
        free(search.libraries.items[i]);
    }
    free(search.libraries.items);
    free(search.loaded_names.entries);
    free(search.default_folders);
    unmap_file(search.cache);
}
