/* The meaning of a PEBS record's data source and latency, which each kind of core codes anew. */
#pragma once

#include "lib/pmu/models.h"
#include "lib/sampled_op.h"

/* `values` are a sample's, up to PRECISE_ACCESS_COUNT. */
void pebs_decode_access(struct sampled_op *op, enum pebs_design design, const u64 *values);
