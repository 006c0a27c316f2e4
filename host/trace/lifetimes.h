/*
 * Which of a process's objects held an address at a moment of the run. Give it the samples in
 * order of time: it knows only the heap blocks that are alive.
 */
#pragma once

#include "host/trace/data_object.h"
#include "host/trace/samples.h"

struct lifetimes;

NEVER_NULL struct lifetimes *lifetimes_new(struct trace *trace);

/* Passes over any sample but a probe's. */
void lifetimes_take(struct lifetimes *lifetimes, const struct trace_sample *sample);

/* In the sample's process and at its time. NULL where nothing was mapped. */
const struct data_object *lifetimes_find(struct lifetimes *lifetimes,
                                         const struct trace_sample *sample, u64 address);

/* How many heap blocks it was told of. */
u64 lifetimes_block_count(const struct lifetimes *lifetimes);

void lifetimes_free(struct lifetimes *lifetimes);
