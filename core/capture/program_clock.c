#include "core/capture/program_clock.h"

#include "arch/spinlock.h"
#include "core/base/clock.h"
#include "core/base/job_state.h"

static struct {
    struct spinlock lock;
    bool is_stopped;
    u64 stopped_at, behind;
} program_clock JOB_STATE;

u64 program_clock_now(void)
{
    spin_lock(&program_clock.lock);

    u64 now =
        (program_clock.is_stopped ? program_clock.stopped_at : clock_now()) - program_clock.behind;

    spin_unlock(&program_clock.lock);
    return now;
}

void program_clock_stop(void)
{
    spin_lock(&program_clock.lock);
    if (!program_clock.is_stopped)
        program_clock.stopped_at = clock_now();
    program_clock.is_stopped = true;
    spin_unlock(&program_clock.lock);
}

void program_clock_start(void)
{
    spin_lock(&program_clock.lock);
    if (program_clock.is_stopped)
        program_clock.behind += clock_now() - program_clock.stopped_at;
    program_clock.is_stopped = false;
    spin_unlock(&program_clock.lock);
}
