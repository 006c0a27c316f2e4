/* Cache lines that several threads use at the same time. */
#pragma once

#include "host/report/mem/groups.h"

/* From the mildest. */
enum sharing {
    SHARING_READ_ONLY,
    SHARING_TRUE,  /* one thread writes bytes that another uses */
    SHARING_FALSE, /* one writes, and another uses only other bytes of the line */
};

struct shared_line {
    u64 address;
    enum sharing sharing;
    struct group group;
    group_list uses; /* by offset and thread */
};

typedef ARRAY(struct shared_line) shared_line_list;

/* The worst kind first, and of those the most sampled. free(list.items) releases it. */
shared_line_list shared_lines_of(struct pool *pool, const struct group *all);

/* "false", "true" or "read-only" */
const char *sharing_name(enum sharing sharing);
