/*
 * A program that reads many small files spends its time on round trips. So once it has shown that
 * habit, each reply also brings some of the file's small neighbours.
 */
#pragma once

#include <dirent.h>

#include "host/pack/file_sender.h"

/* A zeroed one sends nothing. */
struct read_ahead {
    u64 budget; /* bytes of the machine's memory that it may still take */
    u64 small_files_asked;
    struct map sent; /* by path */
    char *folder;    /* of the last small file */
    DIR *listing;
    unsigned batch_left;
};

/* For each file that is sent on request. */
void read_ahead_note(struct read_ahead *ahead, struct host_file file, u64 size);

/* Looks at the next neighbour, and may start `sender` on it. False when this reply has enough. */
bool read_ahead_step(struct read_ahead *ahead, struct file_sender *sender);

void read_ahead_close(struct read_ahead *ahead);
