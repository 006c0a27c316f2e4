/* The user's filters, applied to PT. */
#pragma once

#include "host/report/filter.h"
#include "host/trace/pt/replay.h"

/* Undecoded: by its thread, its CPU and the time at which its slice began. */
bool chunk_passes(const struct filter *filter, struct trace *trace, const struct pt_chunk *chunk);

/* The replayed thread, now, at this address. */
bool replay_passes(const struct filter *filter, struct replay *replay, u64 address);
