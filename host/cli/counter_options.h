/* The part of CAPTURE that samples with the counters. */
#pragma once

#include "host/cli/capture_options.h"
#include "host/machine/passes.h"

extern const struct facility counters_facility;

/* --cpu, for an image. */
extern const struct option_group cpu_model_options;

/* After capture_add_to_job(). NULL if the options name no counter's event. */
struct passes *counter_passes(void);

/* For -e: `target` is a struct event_list. */
void take_events(const struct option_use *use);

/* --cpu, or NULL. */
const struct pmu_model *cpu_model_from_options(void);
