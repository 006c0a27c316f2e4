/* The objects of one trace, and where their contents come from. For host/trace/ alone. */
#pragma once

#include "host/trace/embed.h"
#include "host/trace/object.h"

struct objects {
    ARRAY(struct object *) all;
    ARRAY(const struct function *) functions; /* by id */
    u32 place_count;
    bool knows_every_function; /* see function_search.c */
    struct bytes kernel_build_id;
    const struct file_source *source; /* or NULL */

    struct map by_identity, places_by_address, functions_by_name, functions_by_symbol;
    struct map embedded; /* struct embedded_object, by identity */
    struct pool pool;
};

/* Finds or makes the object. `hash` is empty where the content is unknown. */
NEVER_NULL struct object *objects_get(struct objects *set, enum object_kind kind, struct bytes path,
                                      struct bytes hash);

/* One that objects_get() will not find. */
NEVER_NULL struct object *objects_add(struct objects *set, enum object_kind kind,
                                      struct bytes path);

/* Demangled if it came from a file, and safe to print. */
NEVER_NULL const char *object_display_name(struct object *object, const char *name);

/* As object_place(), for an object that has no tables of lines. The arguments must last. */
NEVER_NULL const struct place *object_place_of_line(struct object *object, u64 address,
                                                    const struct symbol *symbol, const char *file,
                                                    u32 line);

void objects_close(struct objects *set);

/* As object_symbol_name(), but "" for a function that has no name. */
const char *object_given_name(struct object *object, const struct symbol *symbol);
