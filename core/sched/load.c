#include "core/sched/load.h"

#include "core/base/clock.h"
#include "core/base/job_state.h"

#define SAMPLE_SECONDS 5

/* What an average keeps of itself at a sample: LOAD_ONE * exp(-interval / span). */
static const u64 kept[LOAD_SPANS] = {60296, 64453, 65173};

static struct load_figures figures JOB_STATE;
static u64 next_sample JOB_STATE;

/* A timer would disturb the program. The count has not changed since these samples were due. */
static void catch_up(u64 now)
{
    u64 interval = clock_hz() * SAMPLE_SECONDS;

    for (next_sample = next_sample ?: now + interval; next_sample <= now; next_sample += interval) {
        for (size_t i = 0; i < LOAD_SPANS; i++)
            figures.averages[i] =
                figures.averages[i] * kept[i] / LOAD_ONE + figures.runnable * (LOAD_ONE - kept[i]);
    }
}

void load_change(int threads)
{
    u64 now = clock_now();

    if (now >= next_sample)
        catch_up(now);
    figures.runnable += (u64)threads;
}

struct load_figures load_read(void)
{
    catch_up(clock_now());
    return figures;
}
