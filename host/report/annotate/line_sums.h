/* A listing's figures, added up by source line. */
#pragma once

#include "host/report/annotate/listing.h"

struct line_sum {
    const struct source_text *file;
    u32 number;
    struct cost self;
    struct cost total;  /* with the code that was inlined there */
    struct loads loads; /* of `self` */
    size_t last_added;  /* line_sums_of()'s own */
};

typedef ARRAY(struct line_sum) line_sum_list;

/* Each line that has code; by file, the function's own and then the heaviest; and by number. */
line_sum_list line_sums_of(const struct listing *listing);

/* The same, with the lines around them. A long function keeps only the counted, unless `whole`. */
line_sum_list line_sums_in_context(const struct listing *listing, bool whole);
