/* What PT adds to other exports. Each does nothing unless pt_is_chosen(). */
#pragma once

#include "host/export/export.h"
#include "host/export/perf_writer.h"
#include "host/export/perfetto_writer.h"

/* The event and all its packets. It comes ahead of any other record. */
void perf_write_pt(const struct export *export, struct perf_writer *writer);

/* A slice for each call, on a track for each thread. */
void perfetto_write_pt(const struct export *export, struct perfetto *perfetto);
