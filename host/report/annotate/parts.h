/* The stretches of a long listing that are worth reading. */
#pragma once

#include "host/report/annotate/listing.h"

struct part {
    size_t first, end; /* indexes of instructions */
    struct cost cost;
};

typedef ARRAY(struct part) part_list;

/* Hottest first. A listing that is short, has no counts or is wanted `whole` is one part. */
part_list parts_of(const struct listing *listing, bool whole);
