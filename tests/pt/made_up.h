/* A trace of one program, from its code and its PT. */
#pragma once

#include "host/trace/trace.h"

#define MADE_UP_ADDRESS 0x1000

/* Families, models and steppings. */
#define SKYLAKE     0x506e3
#define NO_SUCH_CPU 0xf06f0

/*
 * The packets come as two slices, so that the second meets whatever the first has left. The code
 * must outlive the trace. Four functions cover most of it.
 */
NEVER_NULL struct trace *made_up_trace(struct bytes code, struct bytes packets);

/* Its crystal ticks once for 12.5 ticks of the TSC. */
void made_up_processor(struct trace *trace, u32 signature, u64 mtc_period, u64 nominal_ratio);
