/* Traces, logs and images are often compressed to be mailed, and must be unpacked to be read. */
#pragma once

#include "lib/types.h"

/* Fails, with the command that unpacks it, if a file that begins with `start` is compressed. */
void refuse_compressed(const char *path, struct bytes start);
