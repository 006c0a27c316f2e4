/* Finds the name that a user most likely meant. */
#pragma once

#include "lib/types.h"

/* Set `typed`, offer every valid name, then read `best`: NULL if none comes near. */
struct suggestion {
    const char *typed;
    const char *best;
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *name);
