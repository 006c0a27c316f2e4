/* The file cache of an image that waits for jobs. Until it is opened, every frame passes. */
#pragma once

#include "lib/wire/frame.h"

/* Takes its memory once, so that what a job finds free does not depend on earlier jobs. */
void held_files_open(void);

/* As file_cache_filter() and file_cache_next(). The first also answers MSG_HELD_REQUEST. */
bool held_files_filter(struct frame *frame);
bool held_files_next(struct frame *frame);
