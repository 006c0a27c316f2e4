#include "host/pack/functions.h"

#include "host/elf/function_symbols.h"
#include "host/util/hash.h"
#include "lib/string.h"

struct allocator_function {
    const char *name;
    enum probe_role role;
};

static const struct allocator_function malloc_family[] = {
    {"malloc", PROBE_MALLOC},
    {"free", PROBE_FREE},
    {"realloc", PROBE_REALLOC},
    {"calloc", PROBE_CALLOC},
    {"memalign", PROBE_MEMALIGN},
    {"aligned_alloc", PROBE_MEMALIGN},
    {"posix_memalign", PROBE_POSIX_MEMALIGN},
    {"valloc", PROBE_MALLOC},
    {"pvalloc", PROBE_MALLOC},
    {"free_sized", PROBE_FREE},
    {"free_aligned_sized", PROBE_FREE},
};

/* How the mangled names begin. Placement new, _ZnwmPv, and its delete allocate nothing. */
static const struct allocator_function operators[] = {{"_Znwm", PROBE_MALLOC},
                                                      {"_Znam", PROBE_MALLOC},
                                                      {"_ZdlPv", PROBE_FREE},
                                                      {"_ZdaPv", PROBE_FREE}};

/* Tells the kernel that probes may come, even if none does before the program starts. */
static void announce_probes(struct job *job)
{
    bake_message(&job->messages, &probe_layout, &(struct probe_message){0});
}

static void send_probe(void *role, const struct function_place *place,
                       const struct frame_sink *sink)
{
    sink_message(sink, &probe_layout,
                 &(struct probe_message){(uintptr_t)role, place->offset, place->hash});
}

void job_add_probe(struct job *job, const char *option, const char *wanted, enum probe_role role)
{
    announce_probes(job);
    job_find_function(job, option, wanted, send_probe, (void *)(uintptr_t)role);
}

/* The C++ library's own new calls malloc, so a probe on both would only double the cost. */
static bool has_cxx_library(const struct function_symbols *symbols)
{
    for (size_t i = 0; i < symbols->all.count; i++) {
        if (!strcmp(symbols->all.items[i].name, "_ZSt15get_new_handlerv"))
            return true;
    }
    return false;
}

static const struct allocator_function *as_malloc(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(malloc_family); i++) {
        if (!strcmp(name, malloc_family[i].name))
            return &malloc_family[i];
    }
    return NULL;
}

static const struct allocator_function *as_operator(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
        size_t length = strlen(operators[i].name);

        /* A dot starts the name of a piece that the compiler split off. */
        if (!strncmp(name, operators[i].name, length) && !strchr(name, '.') &&
            strcmp(name + length, "Pv") != 0 && strcmp(name + length, "S_") != 0)
            return &operators[i];
    }
    return NULL;
}

static void probe_allocators(void *context, const char *path, struct bytes content,
                             const struct frame_sink *sink)
{
    struct function_symbols symbols = function_symbols_read(path, content);
    struct content_hash hash = symbols.all.count ? content_hash(content) : (struct content_hash){0};
    bool with_operators = !has_cxx_library(&symbols);
    struct map seen = {0};

    (void)context;
    for (size_t i = 0; i < symbols.all.count; i++) {
        const struct function_symbol *symbol = &symbols.all.items[i];
        const struct allocator_function *function = as_malloc(symbol->name);

        if (!function && with_operators)
            function = as_operator(symbol->name);
        if (function && !symbol->is_resolver && !map_slot(&seen, symbol->offset, 0)->number++)
            sink_message(sink, &probe_layout,
                         &(struct probe_message){
                             function->role, symbol->offset, {hash.bytes, sizeof(hash.bytes)}});
    }
    free(seen.entries);
    function_symbols_release(&symbols);
}

void job_add_heap_probes(struct job *job)
{
    announce_probes(job);
    *array_push(&job->hooks) = (struct file_hook){probe_allocators, NULL};
}
