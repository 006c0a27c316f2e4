/* The names in a folder, as a job is to see them. */
#pragma once

#include "host/pack/job.h"

/* Zeroed, it is closed. */
struct listing {
    int folder;
    struct dirent **entries;
    int count, next;
};

/* Takes over the descriptor, which is open for reading. */
void listing_open(struct listing *listing, int folder, const struct job *job);
void listing_close(struct listing *listing);

/* NULL after the last. */
const char *listing_next(struct listing *listing);

/* Whether a deterministic job is spared that file, since it is there in some runs only. */
bool listing_leaves_out(const struct job *job, const char *path);
