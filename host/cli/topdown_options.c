#include "host/cli/topdown_options.h"

#include <stdlib.h>
#include <string.h>

static u64 level, rings;

void take_topdown(const struct option_use *use)
{
    char *terms = xstrdup(use->value ?: "1"), *rest = terms;

    level = MAX(level, 1);
    while (rest) {
        const char *term = strsep(&rest, ",");

        if (!strcmp(term, "1") || !strcmp(term, "2"))
            level = (u64)(*term - '0');
        else if (!strcmp(term, "u") || !strcmp(term, "k"))
            rings |= *term == 'u' ? RING_USER : RING_KERNEL;
        else
            option_fail(use, "expected a level, 1 or 2, or a ring, u or k, as in --topdown=2,u");
    }
    free(terms);
}

bool topdown_is_wanted(void)
{
    return level;
}

void topdown_add_to_setup(struct counter_setup_message *setup)
{
    if (!level)
        return;
    setup->topdown_level = level;
    setup->topdown_rings = rings ?: RING_USER | RING_KERNEL;
    setup->cpu_tallies = true;
}
