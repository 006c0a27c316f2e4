/* The `annotate` subcommand's output. */
#pragma once

#include "host/report/annotate/listing.h"
#include "host/report/screen.h"

struct annotation {
    struct figures figures;
    subject_list subjects;
    size_t shown; /* how many of those */
    struct source_texts texts;
    bool hides_source, hides_instructions;
    bool is_whole; /* no cold code is left out */
};

static inline void annotation_release(struct annotation *annotation)
{
    source_texts_release(&annotation->texts);
    subjects_release(&annotation->subjects);
    figures_release(&annotation->figures);
}

void annotation_print(const struct screen *screen, struct annotation *annotation);
void annotation_print_json(FILE *out, struct annotation *annotation);

/* The two layouts of one function. */
void print_instructions(const struct screen *screen, const struct annotation *annotation,
                        struct listing *listing);
void print_source(const struct screen *screen, const struct annotation *annotation,
                  struct listing *listing);
