/* Knows the entry points of allocators by their symbols. */
#pragma once

#include "lib/wire/probe.h"

enum allocator_family {
    ALLOCATOR_NONE,
    ALLOCATOR_STANDARD, /* malloc and its kin */
    ALLOCATOR_OPERATOR, /* C++ new and delete */
    ALLOCATOR_OWN,      /* a name that jemalloc, mimalloc, tcmalloc or the like has for itself */
};

struct allocator_entry {
    enum allocator_family family;
    enum probe_role role;
};

struct allocator_entry allocator_entry_named(const char *symbol);
