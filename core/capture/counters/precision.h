/* What serves a request for precise samples: an event of PEBS, or on AMD the op sampler of IBS. */
#pragma once

#include "core/capture/counters/plan.h"
#include "lib/wire/ibs.h"

/* The code that stands for `code` with PEBS on this CPU; 0 if none can. */
u64 precision_code_on(const struct cpu_counters *own, const struct counter_request_message *request,
                      u64 code);

/* For a request that no CPU can serve. NULL if the event would be missing in any case. */
const struct failure *precision_refuse(const struct counter_request_message *request,
                                       bool exists_plainly);

/* Says how exact its samples are, and whether they are of accesses. */
void precision_describe(const struct counter_request_message *request, struct event_message *event);

/*
 * On AMD, takes the precise requests out of the plan and adds them to `asked`. `request` is then
 * the one whose name and rate the samples have, and otherwise NULL.
 */
const struct failure *precision_forward_to_ibs(struct ibs_message *asked,
                                               const struct counter_request_message **request);
