/* Intel's PERF_METRICS: a byte for each share of the slots that fixed counter 3 has counted. */
#pragma once

#include "drivers/pmc.h"

#define METRIC_WHOLE 255

/* It cannot fault. */
bool perf_metrics_exist(void);

/* From now on the register starts and stops with the bank. */
void perf_metrics_add(struct pmc_bank *bank);

/* Zeroes it and the counter of slots, which must be stopped. */
void perf_metrics_reset(const struct pmc *slots);

u64 perf_metrics_read(void);
