#include "core/capture/software_events.h"

#include "core/base/clock.h"
#include "core/base/job_state.h"
#include "core/base/outcome.h"
#include "core/capture/capture.h"
#include "core/capture/facility.h"
#include "lib/string.h"

/* One count serves all threads, since all of these happen under the kernel lock. */
static struct source {
    u64 period, count;
    u8 event;
} sources[SOFTWARE_SOURCE_COUNT] JOB_STATE;

bool software_event_is_sampled(enum software_source source)
{
    return sources[source].period != 0;
}

void software_event_occurs(enum software_source source)
{
    struct source *own = &sources[source];
    struct cpu *cpu = this_cpu();

    if (!cpu->capture->gate_open || ++own->count < own->period)
        return;
    own->count = 0;
    recorder_sample_thread(
        cpu->capture->in_trap, cpu->thread,
        &(struct occurrence){.event = own->event, .time = clock_now(), .period = own->period});
}

static const struct failure *configure(const struct frame *frame)
{
    struct software_request_message request;

    if (!message_decode(&software_request_layout, frame, &request) ||
        request.source == SOFTWARE_NONE || request.source >= SOFTWARE_SOURCE_COUNT)
        return facility_refuse_message(frame);
    sources[request.source].period = request.period;
    return NULL;
}

static const struct failure *prepare(bool *is_used)
{
    static const char *const names[SOFTWARE_SOURCE_COUNT] = {
        [SOFTWARE_PAGE_FAULTS] = "page-faults",
        [SOFTWARE_SWITCHES] = "context-switches",
        [SOFTWARE_SYSCALLS] = "syscalls",
    };

    for (enum software_source source = SOFTWARE_NONE + 1; source < SOFTWARE_SOURCE_COUNT;
         source++) {
        if (!software_event_is_sampled(source))
            continue;
        *is_used = true;
        sources[source].event = capture_add_event(&(struct event_message){
            .kind = EVENT_SOFTWARE,
            .period = sources[source].period,
            .name = bytes_of_text(names[source]),
        });
    }
    return NULL;
}

/* The same switches as `stat` counts. */
static void thread_leaves(struct cpu *cpu, struct thread *thread)
{
    (void)cpu;
    if (software_event_is_sampled(SOFTWARE_SWITCHES) && thread->state != THREAD_DEAD &&
        !run_has_ended())
        software_event_occurs(SOFTWARE_SWITCHES);
}

const struct facility software_facility = {
    .first_message = MSG_SOFTWARE_REQUEST,
    .has_one_message = true,
    .configure = configure,
    .prepare = prepare,
    .cpu_start = capture_add_trap_recorder,
    .thread_leaves = thread_leaves,
};
