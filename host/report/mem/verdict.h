/* What to do about an object, where its samples leave no doubt. */
#pragma once

#include "host/report/mem/sharing.h"

struct verdict {
    const char *key;  /* "move", "replicate", "interleave", "partition" or "pad"; NULL for none */
    const char *text; /* the pattern, then the cure */
};

/* `object` is a group by object. The pool owns the text. */
struct verdict verdict_on(struct pool *pool, const struct group *object,
                          const shared_line_list *lines);
