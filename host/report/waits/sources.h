/* Time off the CPU as profiles: alone, and together with the time on it. */
#pragma once

#include "host/report/sources.h"

#define WALL_TIME_NAME "wall-time"

/* Fills in what is particular to the source of an EVENT_OFF_CPU. */
void waits_adapt_source(struct source *source);

void waits_list_sources(struct trace *trace, source_list *sources);

/* Whether this is the frame that wall-time puts on top of a stack that waits. */
bool place_is_wait(const struct place *place);
