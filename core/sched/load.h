/* How many threads run or want to, and the averages of that. It needs the kernel lock. */
#pragma once

#include "lib/types.h"

#define LOAD_SPANS 3 /* of 1, 5 and 15 minutes */
#define LOAD_ONE   65536

struct load_figures {
    u64 runnable;
    u64 averages[LOAD_SPANS]; /* in parts of LOAD_ONE */
};

/* By 1 or -1. */
void load_change(int threads);
struct load_figures load_read(void);
