#include "host/elf/dwarf_names.h"

#include <dwarf.h>
#include <stdlib.h>

#include "host/elf/demangle.h"
#include "lib/string.h"

#define MAX_REFERENCES 8
#define MAX_SCOPES     32

struct naming {
    struct dwarf_names *names;
    unsigned scopes_left; /* damaged DWARF can go in circles */
};

/* libdw 0.188 looks for the target of DWARF 5's form in the wrong file. */
static bool follow(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Die target;

    if (!dwarf_attr(die, name, &attribute))
        return false;
    if (attribute.form == DW_FORM_ref_sup4)
        attribute.form = DW_FORM_GNU_ref_alt;
    if (!dwarf_formref_die(&attribute, &target))
        return false;
    *die = target;
    return true;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    const char *text = dwarf_formstring(dwarf_attr(die, name, &attribute));

    return text && *text ? text : NULL;
}

struct declaration {
    Dwarf_Die die;
    const char *name, *linkage_name;
};

static struct declaration declaration_of(const Dwarf_Die *die)
{
    struct declaration found = {.die = *die};

    for (size_t i = 0; i < MAX_REFERENCES; i++) {
        found.name = found.name ?: text_of(&found.die, DW_AT_name);
        found.linkage_name = found.linkage_name ?: text_of(&found.die, DW_AT_linkage_name);
        found.linkage_name = found.linkage_name ?: text_of(&found.die, DW_AT_MIPS_linkage_name);
        if (!follow(&found.die, DW_AT_abstract_origin) &&
            !follow(&found.die, DW_AT_specification) && !follow(&found.die, DW_AT_signature))
            break;
    }
    return found;
}

/* An entry does not say who its parent is, but children lie in order after it. */
static bool find_parent(Dwarf_Die *die, Dwarf_Die *parent)
{
    Dwarf_Die child, next;

    if (!dwarf_diecu(die, parent, NULL, NULL))
        return false;
    while (!dwarf_child(parent, &child)) {
        while (child.addr < die->addr && !dwarf_siblingof(&child, &next) && next.addr <= die->addr)
            child = next;
        if (child.addr >= die->addr)
            return child.addr == die->addr;
        *parent = child;
    }
    return false;
}

static bool has_call_operator(Dwarf_Die *type)
{
    Dwarf_Die member;

    for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
        if (!strncmp(text_of(&member, DW_AT_name) ?: "", "operator()", strlen("operator()")))
            return true;
    }
    return false;
}

/* The number that a mangled name would give it is not in DWARF, so its place tells it apart. */
static const char *name_by_place(struct pool *pool, Dwarf_Die *type)
{
    int line = 0, column = 0;

    dwarf_decl_line(type, &line);
    dwarf_decl_column(type, &column);
    return pool_printf(pool, "{%s at %d:%d}", has_call_operator(type) ? "lambda" : "unnamed type",
                       line, column);
}

static const char *name_of(struct naming *naming, Dwarf_Die *die);

static const char *scoped_name(struct naming *naming, Dwarf_Die *die, const char *name)
{
    Dwarf_Die scope = *die, inner;

    do {
        inner = scope;
        if (!find_parent(&inner, &scope))
            return name;
    } while (dwarf_tag(&scope) == DW_TAG_lexical_block);

    const char *outer = name_of(naming, &scope);
    if (!outer)
        return name;

    char *plain = demangle(outer);
    name = pool_printf(&naming->names->pool, "%s::%s", plain ?: outer, name);
    free(plain);
    return name;
}

/* dwz's partial units state no language. In C, scopes add nothing but to nested functions. */
static bool has_scopes(Dwarf_Die *die)
{
    Dwarf_Die unit;
    int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : DW_LANG_C;

    return language != DW_LANG_C && language != DW_LANG_C89 && language != DW_LANG_C99 &&
           language != DW_LANG_C11 && language != DW_LANG_Go;
}

static const char *build_name(struct naming *naming, struct declaration *declaration)
{
    Dwarf_Die *die = &declaration->die;
    const char *name = declaration->name;

    switch (dwarf_tag(die)) {
    case DW_TAG_subprogram:
        name = map_get(&naming->names->symbols, (uintptr_t)die->addr, 0).pointer ?: name;
        if (!name || is_mangled(name) || !has_scopes(die))
            return name;
        return scoped_name(naming, die, name);
    case DW_TAG_namespace:
        return scoped_name(naming, die, name ?: "(anonymous namespace)");
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return scoped_name(naming, die, name ?: name_by_place(&naming->names->pool, die));
    default:
        return NULL;
    }
}

static const char *name_of(struct naming *naming, Dwarf_Die *die)
{
    struct declaration declaration = declaration_of(die);
    const char *linkage_name = declaration.linkage_name;
    u64 key = (uintptr_t)declaration.die.addr;

    /* In C, a linkage name is an alias such as __GI_strlen: the plain name says more. */
    if (linkage_name && (linkage_name[0] != '_' || is_mangled(linkage_name)) &&
        dwarf_tag(&declaration.die) == DW_TAG_subprogram)
        return linkage_name;

    const char *name = map_get(&naming->names->known, key, 0).pointer;
    if (!name && naming->scopes_left) {
        naming->scopes_left--;
        name = build_name(naming, &declaration);
        if (name)
            map_slot(&naming->names->known, key, 0)->pointer = (void *)name;
    }
    return name;
}

const char *dwarf_function_name(struct dwarf_names *names, Dwarf_Die *function)
{
    return name_of(&(struct naming){names, MAX_SCOPES}, function);
}

void dwarf_names_learn_symbol(struct dwarf_names *names, Dwarf_Die *function, const char *symbol)
{
    if (!is_mangled(symbol))
        return;

    struct declaration declaration = declaration_of(function);
    if (!declaration.linkage_name)
        map_slot(&names->symbols, (uintptr_t)declaration.die.addr, 0)->pointer = (void *)symbol;
}

void dwarf_names_release(struct dwarf_names *names)
{
    free(names->symbols.entries);
    free(names->known.entries);
    pool_release(&names->pool);
}
