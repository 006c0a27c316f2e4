/* Why a file's code has no names or lines, and what would give it some. */
#pragma once

#include "host/trace/object.h"
#include "lib/wire/annotation.h"

#define MSG_MISSING_NAMES (MSG_FIRST_SYMBOLS + 2)

struct missing_names_message {
    u64 is_fault; /* they exist, and could not be read */
    struct bytes sentence;
};
MESSAGE(missing_names, MSG_MISSING_NAMES, is_fault, sentence);

/*
 * Call it when all the object's addresses have been named, on the machine that has its file. The
 * sentence is empty if there is nothing to say.
 */
struct missing_names_message missing_names_of(struct object *object, u64 own_samples,
                                              u64 all_samples);
