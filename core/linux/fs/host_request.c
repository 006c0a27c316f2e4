#include "core/linux/fs/host_request.h"

#include "core/base/clock.h"
#include "core/base/job_state.h"
#include "core/base/outcome.h"
#include "core/link/outbox.h"
#include "core/linux/fs/host_files.h"
#include "core/sched/scheduler.h"

#define PROMPT_REPLY_NS (2 * NS_PER_MS)

struct host_request host_request JOB_STATE;

void host_request_await_turn(void)
{
    while (host_request.open && !run_has_ended())
        sched_wait(&host_request.next_askers, TIME_NEVER, false);
}

void host_request_open(const struct file_request_message *message, struct node *about)
{
    host_request.open = true;
    host_request.about = about;
    host_request.error = 0;
    outbox_send(&file_request_layout, message);
}

s64 host_request_await_reply(void)
{
    publish(host_request.prompt_until, clock_after(PROMPT_REPLY_NS));
    service_wake();
    if (!run_has_ended())
        sched_wait_for_host(&host_request.asker);

    host_request.open = false;
    host_request.about = NULL;
    sched_wake_all(&host_request.next_askers);
    return host_request.error;
}

bool host_files_reply_is_near(void)
{
    u64 until = observe(host_request.prompt_until);

    return until && clock_now() < until;
}
