#include "host/pack/functions.h"

#include "host/elf/function_symbols.h"
#include "host/pack/allocators.h"
#include "host/util/hash.h"
#include "lib/string.h"

/* Tells the kernel that probes may come, even if none does before the program starts. */
static void announce_probes(struct job *job)
{
    bake_message(&job->messages, &probe_layout, &(struct probe_message){0});
}

static void send_probe(void *role, const struct function_place *place,
                       const struct frame_sink *sink)
{
    sink_message(sink, &probe_layout,
                 &(struct probe_message){
                     .role = (uintptr_t)role, .offset = place->offset, .hash = place->hash});
}

void job_add_probe(struct job *job, const char *option, const char *wanted, enum probe_role role)
{
    announce_probes(job);
    job_find_function(job, option, wanted, send_probe, (void *)(uintptr_t)role);
}

/* The C++ library's own new calls malloc, so a probe on both would only double the cost. */
static bool has_operators_of_its_own(const struct function_symbols *symbols)
{
    bool has_cxx_library = false;

    for (size_t i = 0; i < symbols->all.count; i++) {
        const char *name = symbols->all.items[i].name;

        if (allocator_entry_named(name).family == ALLOCATOR_OWN)
            return true;
        has_cxx_library |= !strcmp(name, "_ZSt15get_new_handlerv");
    }
    return !has_cxx_library;
}

static void send_allocator_probe(const struct frame_sink *sink, enum probe_role role, u64 offset,
                                 const struct content_hash *hash)
{
    struct probe_message probe = {.role = role, .offset = offset};

    *(role > PROBE_MMAP ? &probe.optional_hash : &probe.hash) =
        (struct bytes){hash->bytes, sizeof(hash->bytes)};
    sink_message(sink, &probe_layout, &probe);
}

static void probe_allocators(void *context, const char *path, struct bytes content,
                             const struct frame_sink *sink)
{
    struct function_symbols symbols = function_symbols_read(path, content);
    struct content_hash hash = symbols.all.count ? content_hash(content) : (struct content_hash){0};
    bool with_operators = has_operators_of_its_own(&symbols);
    struct map seen = {0};

    (void)context;
    for (size_t i = 0; i < symbols.all.count; i++) {
        const struct function_symbol *symbol = &symbols.all.items[i];
        struct allocator_entry entry = allocator_entry_named(symbol->name);
        bool is_wanted =
            entry.family == ALLOCATOR_OPERATOR ? with_operators : entry.family != ALLOCATOR_NONE;

        if (is_wanted && !symbol->is_resolver && !map_slot(&seen, symbol->offset, 0)->number++)
            send_allocator_probe(sink, entry.role, symbol->offset, &hash);
    }
    free(seen.entries);
    function_symbols_release(&symbols);
}

void job_add_heap_probes(struct job *job)
{
    announce_probes(job);
    *array_push(&job->hooks) = (struct file_hook){probe_allocators, NULL};
}

static void probe_landings(void *context, const char *path, struct bytes content,
                           const struct frame_sink *sink)
{
    static const struct {
        const char *name;
        enum probe_role role;
    } tellers[] = {
        {"_Unwind_SetIP", PROBE_SET_LANDING},
        {"setjmp", PROBE_SETJMP},
        {"_setjmp", PROBE_SETJMP},
        {"sigsetjmp", PROBE_SETJMP},
        {"__sigsetjmp", PROBE_SETJMP},
    };
    struct function_symbols symbols = function_symbols_read(path, content);

    (void)context;
    for (size_t i = 0; i < symbols.all.count; i++) {
        for (size_t j = 0; j < ARRAY_SIZE(tellers); j++) {
            if (strcmp(symbols.all.items[i].name, tellers[j].name) != 0)
                continue;

            struct content_hash hash = content_hash(content);
            sink_message(sink, &probe_layout,
                         &(struct probe_message){.role = tellers[j].role,
                                                 .offset = symbols.all.items[i].offset,
                                                 .hash = {hash.bytes, sizeof(hash.bytes)}});
        }
    }
    function_symbols_release(&symbols);
}

void job_add_landing_probes(struct job *job)
{
    announce_probes(job);
    *array_push(&job->hooks) = (struct file_hook){probe_landings, NULL};
}
