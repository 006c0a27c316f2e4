/* The files at the top of a stick that takes traces. See docs/link-protocol.md. */
#pragma once

#include "lib/types.h"

/* No partition without this file is written. */
#define STICK_MARK "BARETRACE.TXT"

/* Each boot makes one such file, with the next number. Its first line is followed by frames. */
#define STICK_FILE_PATTERN "RUN#####.BTR"
#define STICK_LAST_NUMBER  99999
#define STICK_FIRST_LINE   "baretrace: read this with `baretrace pull`\n"

/* Kept free for a run's totals and its end; and the least room with which a job is started. */
#define STICK_ENDING_ROOM (256 * KIB)
#define STICK_MIN_ROOM    (2 * STICK_ENDING_ROOM)

#define STICK_DEFAULT_ROOM (256 * MIB)
