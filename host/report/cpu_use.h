/* Whether the job had too many CPUs or too few. Every run counts this, whatever it captures. */
#pragma once

#include "host/report/screen.h"
#include "host/trace/trace.h"

/* NULL if neither is so, or if the kernel did not say. The trace owns it. */
const char *phrase_for_cpu_use(struct trace *trace);

/* The same as a line of a report's heading. */
void print_cpu_use(const struct screen *screen, struct trace *trace);
