#include "host/elf/debug_files.h"

#include <elfutils/libdwelf.h>
#include <unistd.h>

#include "host/elf/cfi/numbers.h"
#include "host/elf/debuginfod.h"
#include "host/elf/inflate.h"
#include "host/util/path.h"
#include "host/util/text.h"
#include "lib/crc32.h"
#include "lib/string.h"

#define SYSTEM_DEBUG_ROOT "/usr/lib/debug"
#define SHARED_FOLDER     "/.dwz/"

/* How one file names another. */
struct link {
    const char *name;
    struct bytes id;
    bool is_standard; /* from DWARF 5's .debug_sup */
};

static void add_under_roots(path_list *paths, struct elf_file *file, const char *path)
{
    char *roots = xprintf("%s:" SYSTEM_DEBUG_ROOT, getenv("BARETRACE_DEBUG_PATH") ?: ""), *rest;

    for (char *root = strtok_r(roots, ":", &rest); root; root = strtok_r(NULL, ":", &rest))
        *array_push(paths) = pool_printf(&file->pool, "%s/%s", root, path + (*path == '/'));
    free(roots);
}

static void add_by_id(path_list *paths, struct elf_file *file, struct bytes id)
{
    if (id.size < 2)
        return;

    char *digits = text_of_hex(id);
    add_under_roots(paths, file,
                    pool_printf(&file->pool, ".build-id/%.2s/%s.debug", digits, digits + 2));
    free(digits);
}

/* A relative name starts where the file really is, and .build-id is often a folder of links. */
static const char *path_beside(struct elf_file *file, const char *name)
{
    char *real = file->path && *name != '/' ? realpath(file->path, NULL) : NULL;

    if (real) {
        *strrchr(real, '/') = '\0';
        name = pool_printf(&file->pool, "%s/%s", real, name);
    }
    free(real);
    return name;
}

/* An empty `name` marks the shared file itself. */
static struct link standard_link(struct elf_file *file)
{
    struct reader in = reader_at(elf_file_section_bytes(file, ".debug_sup"), sizeof(u16) + 1);
    const char *name = (const char *)in.next;

    while (get_byte(&in))
        ;

    struct bytes id = get_bytes(&in);
    return in.failed ? (struct link){0} : (struct link){name, id, true};
}

static struct link shared_link(struct elf_file *file)
{
    struct bytes link = elf_file_section_bytes(file, ".gnu_debugaltlink");
    const u8 *end = link.size ? memchr(link.data, '\0', link.size) : NULL;

    if (!end)
        return standard_link(file);
    return (struct link){
        (const char *)link.data, {end + 1, link.size - (size_t)(end + 1 - link.data)}, false};
}

static struct elf_file *open_candidate(struct elf_file *file, const char *path)
{
    struct elf_file *found = elf_file_open(path);

    if (!found && !access(path, F_OK))
        elf_file_complain(file, "%s is empty, or may not be read", path);
    return found;
}

static struct elf_file *open_with_id(struct elf_file *file, const char *path,
                                     const struct link *link)
{
    struct elf_file *found = path ? open_candidate(file, path) : NULL;

    if (!found)
        return NULL;
    if (bytes_equal(link->is_standard ? standard_link(found).id : elf_file_build_id(found),
                    link->id))
        return found;
    elf_file_complain(file, "%s is damaged or from another build", path);
    elf_file_close(found);
    return NULL;
}

/* Frees the list. */
static struct elf_file *first_with_id(struct elf_file *file, path_list *paths,
                                      const struct link *link)
{
    struct elf_file *found = NULL;

    for (size_t i = 0; i < paths->count && !found; i++)
        found = open_with_id(file, paths->items[i], link);
    free(paths->items);
    return found;
}

static struct elf_file *from_server(struct elf_file *file, const struct link *link)
{
    char *path = link->id.size ? debuginfod_fetch(link->id, file->path ?: "a file") : NULL;
    struct elf_file *found = open_with_id(file, path, link);

    free(path);
    return found;
}

static struct elf_file *debug_by_link(struct elf_file *file)
{
    GElf_Word crc;
    const char *name = file->elf && file->path ? dwelf_elf_gnu_debuglink(file->elf, &crc) : NULL;
    struct elf_file *found = NULL;
    path_list paths = {0};

    if (!name)
        return NULL;
    *array_push(&paths) = path_beside(file, name);
    *array_push(&paths) = path_beside(file, pool_printf(&file->pool, ".debug/%s", name));
    add_under_roots(&paths, file, paths.items[0]);
    for (size_t i = 0; i < paths.count && !found; i++) {
        found = open_candidate(file, paths.items[i]);
        if (!found || crc32_of(found->content.data, found->content.size) == crc)
            continue;
        /* The link may have the file's own name, for a twin under .debug. */
        if (!bytes_equal(found->content, file->content))
            elf_file_complain(file, "%s is damaged or from another build", paths.items[i]);
        elf_file_close(found);
        found = NULL;
    }
    free(paths.items);
    return found;
}

struct elf_file *elf_file_debug(struct elf_file *file)
{
    if (file->debug_tried)
        return file->debug;

    const char *earlier_problem = file->problem;
    struct link link = {.id = elf_file_build_id(file)};
    path_list paths = {0};

    file->debug_tried = true;
    add_by_id(&paths, file, link.id);
    file->debug = first_with_id(file, &paths, &link) ?: debug_by_link(file);
    if (!file->debug && !elf_file_has_dwarf(file))
        file->debug = from_server(file, &link);
    if (file->debug || elf_file_has_dwarf(file))
        file->problem = earlier_problem;
    return file->debug;
}

struct elf_file *debug_file_shared(struct elf_file *file, struct elf_file *holder)
{
    struct link link = shared_link(holder);

    if (file->shared_tried || !link.name)
        return file->shared;

    const char *earlier_problem = file->problem, *usual_part = strstr(link.name, SHARED_FOLDER);
    path_list paths = {0};

    file->shared_tried = true;
    *array_push(&paths) = path_beside(holder, link.name);
    add_by_id(&paths, file, link.id);
    if (usual_part)
        add_under_roots(&paths, file, usual_part);
    file->shared = first_with_id(file, &paths, &link) ?: from_server(file, &link);
    if (file->shared)
        file->problem = earlier_problem;
    else
        elf_file_complain(file, "%s, which dwz split from it, is missing", link.name);
    return file->shared;
}

struct elf_file *debug_file_mini(struct elf_file *file)
{
    struct bytes packed = elf_file_section_bytes(file, ".gnu_debugdata");
    struct buffer content = {0};

    if (file->mini_tried || !packed.size)
        return file->mini;
    file->mini_tried = true;
    if (inflate_xz(packed, &content))
        file->mini = elf_file_of_bytes(bytes_of_buffer(&content));
    if (!file->mini || !file->mini->elf)
        elf_file_complain(file, "the section .gnu_debugdata is damaged");
    free(content.data);
    return file->mini;
}

struct elf_file *debug_file_package(struct elf_file *file)
{
    if (file->package_tried || !file->path)
        return file->package;

    const char *name = pool_printf(&file->pool, "%s.dwp", path_last_part(file->path));
    path_list paths = {0};

    file->package_tried = true;
    *array_push(&paths) = path_beside(file, name);
    if (file->debug) {
        *array_push(&paths) = path_beside(file->debug, name);
        *array_push(&paths) = pool_printf(&file->pool, "%s.dwp", file->debug->path);
    }
    add_under_roots(&paths, file, name);
    for (size_t i = 0; i < paths.count && !file->package; i++)
        file->package = open_candidate(file, paths.items[i]);
    free(paths.items);
    return file->package;
}

path_list debug_file_split_paths(struct elf_file *file, const char *folder, const char *name)
{
    path_list paths = {0};

    if (folder && *name != '/')
        *array_push(&paths) = path_beside(file, pool_printf(&file->pool, "%s/%s", folder, name));
    *array_push(&paths) = path_beside(file, name);
    *array_push(&paths) = path_beside(file, path_last_part(name));
    add_under_roots(&paths, file, name);
    return paths;
}
