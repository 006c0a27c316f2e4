/* The jumps within a stretch of a listing, each in a lane of the margin. */
#pragma once

#include "host/report/annotate/listing.h"

#define MOST_LANES 8

struct arrow {
    size_t from, to; /* indexes of instructions */
    unsigned lane;   /* from 0, beside the text; arrows to one place share theirs */
};

struct arrows {
    ARRAY(struct arrow) all;
    unsigned lane_count;
};

/* Of the instructions from `first` to before `end`. Where lanes run out, the longest get none. */
struct arrows arrows_between(const struct listing *listing, size_t first, size_t end);
