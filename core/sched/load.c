#include "core/sched/load.h"

#include "core/base/job_state.h"

#define SAMPLE_SECONDS 5

/* What an average keeps of itself at a sample: LOAD_ONE * exp(-interval / span). */
static const u64 kept[LOAD_SPANS] = {60296, 64453, 65173};

u64 load_runnable JOB_STATE, load_next_sample JOB_STATE;
static struct load_figures figures JOB_STATE;

/* A timer would disturb the program. The count has not changed since these samples were due. */
void load_catch_up(void)
{
    u64 now = job_clock_now(), interval = job_clock_hz() * SAMPLE_SECONDS;

    figures.runnable = load_runnable;
    load_next_sample = load_next_sample ?: now + interval;
    for (; load_next_sample <= now; load_next_sample += interval) {
        for (size_t i = 0; i < LOAD_SPANS; i++)
            figures.averages[i] =
                figures.averages[i] * kept[i] / LOAD_ONE + figures.runnable * (LOAD_ONE - kept[i]);
    }
}

struct load_figures load_read(void)
{
    load_catch_up();
    return figures;
}
