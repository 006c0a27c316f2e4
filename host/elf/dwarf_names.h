/* A function's name from its entry in DWARF. */
#pragma once

#include <elfutils/libdw.h>

#include "host/util/pool.h"

/* A zeroed one knows nothing yet. */
struct dwarf_names {
    struct map symbols; /* by the address of a declaration */
    struct map known;   /* the same */
    struct pool pool;
};

/*
 * Mangled where the compiler says how. g++ does not for what is local to a unit, and then the name
 * is built from the scopes around it. NULL if there is none.
 */
const char *dwarf_function_name(struct dwarf_names *names, Dwarf_Die *function);

/* Gives the inlined copies of a C++ function the name of one that was not inlined. */
void dwarf_names_learn_symbol(struct dwarf_names *names, Dwarf_Die *function, const char *symbol);

void dwarf_names_release(struct dwarf_names *names);
