#include "host/trace/missing_names.h"

#include "host/elf/elf_source.h"
#include "host/trace/objects.h"
#include "host/util/package.h"
#include "lib/string.h"

#define HOT_PERCENT 5
#define HOT_SAMPLES 10

static bool has_symbols(const struct elf_file *file)
{
    GElf_Shdr header;

    return file->mini || elf_file_section(file, ".symtab", &header) ||
           (file->debug && elf_file_section(file->debug, ".symtab", &header));
}

static const char *remedy_for(struct object *object)
{
    struct pool *pool = &object->set->pool;
    char *package = debug_package_for(object->raw_path);
    const char *remedy = package ? pool_printf(pool, "install %s", package) : NULL;
    GElf_Shdr header;

    free(package);
    if (remedy)
        return remedy;
    if (elf_file_section(object->file, ".gnu_debuglink", &header))
        return "put its debug file beside it";
    return has_symbols(object->file) ? "build it with -g" : "build it with -g, do not strip it,";
}

struct missing_names_message missing_names_of(struct object *object, u64 own_samples,
                                              u64 all_samples)
{
    struct pool *pool = &object->set->pool;
    struct elf_file *file = object->file;
    bool is_hot = own_samples >= HOT_SAMPLES && 100 * own_samples >= HOT_PERCENT * all_samples;

    if (object->kind != OBJECT_FILE || !file || !file->elf)
        return (struct missing_names_message){0};
    if (file->problem)
        return (struct missing_names_message){
            true, bytes_of_text(pool_printf(pool, "cannot read the debug information of %s: %s",
                                            object->path, file->problem))};
    if (!is_hot || elf_file_has_source(file))
        return (struct missing_names_message){0};
    return (struct missing_names_message){
        false,
        bytes_of_text(pool_printf(
            pool,
            "%s has %.0f%% of the samples and no debug information; for %s, %s and record again",
            object->path, 100 * (double)own_samples / (double)all_samples,
            has_symbols(file) ? "lines and inlined functions" : "names and lines",
            remedy_for(object)))};
}
