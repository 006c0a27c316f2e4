#include "core/capture/counters/followers.h"

void follower_add(struct cpu_counters *own, unsigned number, u64 control, u8 request)
{
    const struct planned_event *event = &counter_plan.events[request];
    const struct sampler *leader =
        own->sampler_count ? &own->samplers[own->sampler_count - 1] : NULL;

    if (!leader || leader->request != plan_leader_of(request))
        return;
    own->followers[own->follower_count++] = (struct follower){
        .counter = pmc_add(&own->bank, number, control),
        .leader = leader,
        .event = event->event,
        .request = request,
    };
    own->samples_ring_0 |= event->request.rings & RING_KERNEL;
}

void followers_save(struct cpu_counters *own, struct thread_counters *thread)
{
    for (size_t i = 0; i < own->follower_count; i++) {
        struct follower *follower = &own->followers[i];

        if (!follower->leader->pace.interval)
            thread->since_sample[follower->request] = follower_take(follower);
    }
}

void followers_load(struct cpu_counters *own, const struct thread_counters *thread)
{
    for (size_t i = 0; i < own->follower_count; i++) {
        struct follower *follower = &own->followers[i];

        if (!follower->leader->pace.interval)
            follower->carried = thread->since_sample[follower->request];
    }
}
