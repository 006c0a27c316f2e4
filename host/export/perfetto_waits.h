/* The timeline of `record --off-cpu`: each thread's states, and an arrow for each wake-up. */
#pragma once

#include "host/export/export.h"
#include "host/export/perfetto_writer.h"

void perfetto_write_waits(const struct export *export, struct perfetto *perfetto);
