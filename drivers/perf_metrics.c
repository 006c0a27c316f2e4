#include "drivers/perf_metrics.h"

#define MSR_SLOTS      0x30c
#define MSR_METRICS    0x329
#define GLOBAL_METRICS BIT(48)
#define RDPMC_METRICS  ((u32)1 << 29)

bool perf_metrics_exist(void)
{
    u64 value;

    return msr_try_read(MSR_SLOTS, &value) && msr_try_write(MSR_METRICS, 0);
}

void perf_metrics_add(struct pmc_bank *bank)
{
    bank->global_bits |= GLOBAL_METRICS;
}

/* In this order: the processor takes the metrics as shares of what the counter then holds. */
void perf_metrics_reset(const struct pmc *slots)
{
    pmc_write(slots, 0);
    msr_write(MSR_METRICS, 0);
}

u64 perf_metrics_read(void)
{
    return pmc_read(&(struct pmc){.rdpmc_index = RDPMC_METRICS});
}
