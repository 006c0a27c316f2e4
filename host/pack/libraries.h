/* Finds a program's libraries as the loader of glibc or musl would, without running anything. */
#pragma once

#include "host/pack/job.h"

/*
 * Packs the program at `path`, its interpreter and every library that it loads at start-up. One
 * that only --file supplies has its folder added to the job's LD_LIBRARY_PATH. Fails, calling the
 * program `name`, if one is missing.
 */
void job_pack_code(struct job *job, const char *name, const char *path);
