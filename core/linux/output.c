#include "core/linux/output.h"

#include "core/base/job_state.h"
#include "core/link/outbox.h"
#include "core/sched/scheduler.h"

static struct list waiters JOB_STATE;

void output_wait_for_room(void)
{
    while (outbox_is_full()) {
        service_wake();
        sched_wait_for_host(&waiters);
    }
}

bool output_has_waiters_to_wake(void)
{
    return observe(waiters.first) && outbox_is_half_empty();
}

void output_wake_waiters(void)
{
    sched_wake_all(&waiters);
}
