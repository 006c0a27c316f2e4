/* What to do about an object, where its samples leave no doubt. */
#pragma once

#include "host/report/mem/sharing.h"

struct verdict {
    const char *key;  /* "move", "replicate", "interleave", "partition" or "pad"; NULL for none */
    const char *text; /* the pattern, then the cure */
};

/* `object` is a group by object. The pool owns the text. */
struct verdict verdict_on_placement(struct pool *pool, const struct group *object);
struct verdict verdict_on_line(struct pool *pool, const struct shared_line *line,
                               const struct data_object *object);
