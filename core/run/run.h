/* The service CPU's life: take a job, run it, report, clean up, and again. */
#pragma once

#include "lib/types.h"

/* `baked` holds the image's frames: a job, settings for the link, both or nothing. */
_Noreturn void run_jobs(struct bytes baked);
