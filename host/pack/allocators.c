#include "host/pack/allocators.h"

#include <fnmatch.h>
#include <string.h>

struct pattern {
    const char *glob; /* NULL ends a list */
    enum probe_role role;
};

static const struct pattern standard[] = {
    {"malloc", PROBE_MALLOC},
    {"free", PROBE_FREE},
    {"realloc", PROBE_REALLOC},
    {"reallocf", PROBE_REALLOC},
    {"reallocarray", PROBE_REALLOCARRAY},
    {"calloc", PROBE_CALLOC},
    {"memalign", PROBE_MEMALIGN},
    {"aligned_alloc", PROBE_MEMALIGN},
    {"posix_memalign", PROBE_POSIX_MEMALIGN},
    {"valloc", PROBE_MALLOC},
    {"pvalloc", PROBE_MALLOC},
    {"cfree", PROBE_FREE},
    {"free_sized", PROBE_FREE},
    {"free_aligned_sized", PROBE_FREE},
    {0},
};

static const struct pattern jemalloc[] = {
    {"mallocx", PROBE_MALLOC},
    {"rallocx", PROBE_REALLOC},
    {"dallocx", PROBE_FREE},
    {"sdallocx", PROBE_FREE},
    {0},
};

static const struct pattern tcmalloc[] = {
    {"new", PROBE_MALLOC},
    {"newarray*", PROBE_MALLOC},
    {"new_aligned*", PROBE_MALLOC},
    {"new_nothrow", PROBE_MALLOC},
    {"malloc_skip_new_handler", PROBE_MALLOC},
    {"delete*", PROBE_FREE},
    {0},
};

/* Where the size is the second argument, the role is that of memalign. */
static const struct pattern mimalloc[] = {
    {"zalloc", PROBE_MALLOC},
    {"[mz]alloc_small", PROBE_MALLOC},
    {"[mz]alloc_aligned*", PROBE_MALLOC},
    {"new", PROBE_MALLOC},
    {"new_aligned*", PROBE_MALLOC},
    {"new_nothrow", PROBE_MALLOC},
    {"calloc_aligned*", PROBE_CALLOC},
    {"mallocn", PROBE_CALLOC},
    {"new_n", PROBE_CALLOC},
    {"rezalloc*", PROBE_REALLOC},
    {"realloc_aligned*", PROBE_REALLOC},
    {"new_realloc", PROBE_REALLOC},
    {"reallocn", PROBE_REALLOCARRAY},
    {"recalloc*", PROBE_REALLOCARRAY},
    {"new_reallocn", PROBE_REALLOCARRAY},
    {"free_size*", PROBE_FREE},
    {"free_aligned", PROBE_FREE},
    {"heap_[mz]alloc", PROBE_MEMALIGN},
    {"heap_malloc_small", PROBE_MEMALIGN},
    {"heap_[mz]alloc_aligned*", PROBE_MEMALIGN},
    {"heap_alloc_new", PROBE_MEMALIGN},
    {"heap_calloc*", PROBE_HEAP_CALLOC},
    {"heap_mallocn", PROBE_HEAP_CALLOC},
    {"heap_alloc_new_n", PROBE_HEAP_CALLOC},
    {"heap_realloc", PROBE_HEAP_REALLOC},
    {"heap_reallocf", PROBE_HEAP_REALLOC},
    {"heap_realloc_aligned*", PROBE_HEAP_REALLOC},
    {"heap_rezalloc*", PROBE_HEAP_REALLOC},
    {0},
};

static const struct pattern tbbmalloc[] = {
    {"aligned_malloc", PROBE_MALLOC},
    {"aligned_realloc", PROBE_REALLOC},
    {"aligned_free", PROBE_FREE},
    {0},
};

/* Each has the standard names behind its prefix too. Rust's crate builds jemalloc with _rjem_. */
static const struct {
    const char *prefix;
    const struct pattern *patterns;
} allocators[] = {{"je_", jemalloc}, {"_rjem_", jemalloc},     {"mi_", mimalloc},
                  {"tc_", tcmalloc}, {"scalable_", tbbmalloc}, {"", jemalloc}};

static const struct pattern operators[] = {
    {"_Zn[wa]m*", PROBE_MALLOC}, {"_Zd[la]Pv*", PROBE_FREE}, {0}};

static const struct pattern *find(const struct pattern *pattern, const char *name)
{
    for (; pattern->glob; pattern++) {
        if (pattern->glob[0] != '[' && pattern->glob[0] != name[0])
            continue;
        if (!fnmatch(pattern->glob, name, 0))
            return pattern;
    }
    return NULL;
}

static bool is_placement_operator(const char *symbol)
{
    return !fnmatch("_Zn[wa]mPv", symbol, 0) || !fnmatch("_Zd[la]PvS_", symbol, 0);
}

struct allocator_entry allocator_entry_named(const char *symbol)
{
    /* A dot starts the name of a piece that the compiler split off. */
    if (strchr(symbol, '.'))
        return (struct allocator_entry){0};

    const struct pattern *found = find(standard, symbol);
    if (found)
        return (struct allocator_entry){ALLOCATOR_STANDARD, found->role};

    found = find(operators, symbol);
    if (found && !is_placement_operator(symbol))
        return (struct allocator_entry){ALLOCATOR_OPERATOR, found->role};

    for (size_t i = 0; i < ARRAY_SIZE(allocators); i++) {
        size_t length = strlen(allocators[i].prefix);

        if (strncmp(symbol, allocators[i].prefix, length) != 0)
            continue;
        found = find(standard, symbol + length) ?: find(allocators[i].patterns, symbol + length);
        if (found)
            return (struct allocator_entry){ALLOCATOR_OWN, found->role};
    }
    return (struct allocator_entry){0};
}
