#include "host/trace/allocation_sites.h"

#include <fnmatch.h>
#include <string.h>

#include "host/trace/trace.h"

/* Functions that only pass a request on. A user wants to hear of their caller. */
static const char *const go_betweens[] = {
    /* C */
    "malloc", "[cv]alloc", "realloc", "reallocarray", "aligned_alloc", "posix_memalign", "*strdup",
    "*strndup", "x[mcz]alloc", "xrealloc", "g_*alloc", "g_malloc0", "numa_alloc*",
    /* The way from glibc's malloc to a mapping for one large block */
    "*__libc_*alloc", "*__libc_*memalign", "_int_*alloc", "_int_memalign", "_mid_memalign",
    "sysmalloc*", "mremap_chunk",
    /* Mappings */
    "mmap", "mmap64", "__*mmap", "__*mmap64", "mremap", "__mremap", "syscall",
    /* C++, Rust and Go */
    "operator new*", "std::*", "__gnu_cxx::*", "alloc::*", "<alloc::*", "<std::*", "__rust_*",
    "__rdl_*", "runtime.*[Mm]map*", "runtime.sysMap*", "runtime.sysAlloc*", "runtime.sysReserve*"};

static const char *const library_sources[] = {"/usr/include/*", "/rustc/*"};

static bool matches_any(const char *text, const char *const *patterns, size_t count)
{
    for (size_t i = 0; text && i < count; i++) {
        if (!fnmatch(patterns[i], text, 0))
            return true;
    }
    return false;
}

static bool is_go_between(const struct source_frame *frame)
{
    return matches_any(frame->function->name, go_betweens, ARRAY_SIZE(go_betweens)) ||
           matches_any(frame->file, library_sources, ARRAY_SIZE(library_sources));
}

static struct allocation_site *site_at(struct allocation_sites *sites, const struct place *place,
                                       const struct source_frame *frame)
{
    /* Copies of one line, inlined or unrolled, are one site. Without lines, each call is one. */
    u64 where = frame->file ? (u64)frame->function->id << 32 | frame->line : place->id;
    union map_value *slot = map_slot(&sites->sites, (uintptr_t)frame->file, where);

    if (!slot->pointer) {
        struct allocation_site *site = pool_alloc(&sites->trace->pool, sizeof(*site));

        site->place = place;
        site->frame = frame;
        slot->pointer = site;
    }
    return slot->pointer;
}

static struct allocation_site *site_of(struct allocation_sites *sites,
                                       const struct allocation_stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++) {
        const struct place *place = stack->places[i];

        for (size_t j = 0; j < place->depth; j++) {
            if (!is_go_between(&place->frames[j]))
                return site_at(sites, place, &place->frames[j]);
        }
    }
    return site_at(sites, stack->places[0], stack->places[0]->frames);
}

static struct allocation_stack *keep_stack(struct allocation_sites *sites,
                                           const struct stack *stack)
{
    struct trace *trace = sites->trace;
    size_t depth = MAX(stack->depth, 1);
    struct allocation_stack *kept =
        pool_alloc(&trace->pool, sizeof(*kept) + depth * sizeof(void *));

    kept->depth = depth;
    kept->places[0] = trace_unknown_place(trace);
    if (stack->depth)
        memcpy(kept->places, stack->places, depth * sizeof(void *));
    kept->site = site_of(sites, kept);
    return kept;
}

const struct allocation_stack *allocation_sites_add(struct allocation_sites *sites,
                                                    const struct stack *stack, u64 size)
{
    union map_value *slot = map_slot_of_bytes(
        &sites->stacks, (struct bytes){(const u8 *)stack->places, stack->depth * sizeof(void *)});

    if (!slot->pointer)
        slot->pointer = keep_stack(sites, stack);

    const struct allocation_stack *kept = slot->pointer;
    kept->site->allocations++;
    kept->site->bytes += size;
    return kept;
}

void allocation_sites_release(struct allocation_sites *sites)
{
    free(sites->stacks.entries);
    free(sites->sites.entries);
}
