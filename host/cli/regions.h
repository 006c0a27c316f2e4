/* stat --region: finds the functions, and gathers what the kernel has counted inside them. */
#pragma once

#include "host/cli/counts.h"
#include "host/cli/options.h"

extern struct word_list region_words;

#define REGION_OPTION                                                                              \
    {                                                                                              \
        "region", 0, "FUNCTION[@FILE]",                                                            \
            "also count inside this function, callees included; it may be a glob, and can be "     \
            "repeated",                                                                            \
            take_word, .target = &region_words                                                     \
    }

/* Once the program is packed. `counts->regions` then grows as files are sent. */
void regions_add_to_job(struct counts *counts, struct passes *passes);

void regions_take_frame(struct counts *counts, const struct frame *frame);

/* After the last run: leaves those that are worth a line, in order, and warns of what is amiss. */
void regions_finish(struct counts *counts);
