/*
 * From the rings to the link: codes samples into frames and keeps the books. For the service CPU.
 */
#pragma once

#include "lib/types.h"

/* False if there is no memory. */
bool sample_stream_begin(void);
void sample_stream_release(void);

/* Codes what the rings hold, and sends one frame if one is ready. True if it did. */
bool sample_stream_drain(void);

/* No more samples will come, so a frame need not wait to be filled. */
void sample_stream_end(void);

/* Until the `final` report, samples that are still on their way are left out. */
void sample_stream_report_totals(bool final);
