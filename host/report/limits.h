/* Which runs may be compared. */
#pragma once

#include "host/trace/trace.h"

/* Why the run may have done, or counted, less than all its work; NULL if it is sound. */
const char *phrase_for_flaw(struct trace *trace);
