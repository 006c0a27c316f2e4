/* Reads back a stick of `image --to-stick`: its device, an image of that, or its mounted folder. */
#pragma once

#include "lib/types.h"

/* Fails for a folder, a disk or a file that cannot be read. */
bool is_stick(const char *path);

/* A file in memory that holds all its runs, oldest first. Fails if there is none. */
int stick_read_runs(const char *path, u64 *size);

/* A path to the .efi file that ran them. */
const char *stick_read_image(const char *path);
