/* One line a stack, "root;...;leaf COUNT", as flamegraph.pl and speedscope read them. */
#include <inttypes.h>
#include <stdlib.h>

#include "host/export/export.h"
#include "host/util/log.h"

struct folding {
    const struct export *export;
    const struct profile *profile;
    bool by_weight;
};

static void print_name(FILE *out, const struct label *label)
{
    for (const char *next = label->name; *next; next++)
        putc_unlocked(*next == ';' ? ':' : *next, out);
    if (label->is_kernel)
        fputs("_[k]", out);
}

static bool print_line(void *context, const struct tree_step *step)
{
    const struct folding *folding = context;
    FILE *out = folding->export->out;
    struct cost cost = step->node->self;

    if (!cost.count)
        return true;
    for (size_t i = 0; i < step->depth; i++) {
        if (i)
            putc_unlocked(';', out);
        print_name(out, &folding->profile->labels.items[step->labels[i]]);
    }
    fprintf(out, " %" PRIu64 "\n", folding->by_weight ? cost.weight : cost.count);
    return true;
}

void export_folded(const struct export *export)
{
    struct source source = source_choose(export->trace, &export->options->filter);
    struct profile_options options = options_with_programs_as_roots(export->trace, export->options);
    struct profile *profile = source_profile(&source, export->trace, &options);

    /* The format has no room to say so itself. */
    if (source.is_modelled)
        log_note("%s is modelled by the virtual PMU, not measured", source.name);
    tree_walk(&profile->tree, &(struct tree_visitor){.enter = print_line},
              &(struct folding){export, profile, export->by_weight || source.is_uneven});
    profile_free(profile);
}
