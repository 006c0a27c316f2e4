/*
 * An overflow shows in the counter itself, on every part, so no status register is read. What the
 * counter holds then is the skid, which is taken off the next period: N events give N / period
 * samples however late the interrupts come.
 */

#include "core/capture/counters/sampler.h"

#include "core/base/clock.h"
#include "core/capture/counters/followers.h"
#include "core/capture/pmi.h"
#include "lib/string.h"

u64 sampler_next_load(struct sampler *sampler, u64 progress)
{
    struct pmc_load_rule rule = sampler->rule;
    u64 left = progress < sampler->period ? sampler->period - progress : 0;
    u64 load = align_up(MAX(left, rule.least), rule.step);

    sampler->excess = progress + load - sampler->period;
    sampler->plain_skid = sampler->excess || rule.step > 1 ? 0 : sampler->period - rule.least + 1;
    return -load;
}

void sampler_review(const struct cpu_counters *own, struct sampler *sampler)
{
    sampler->period = pace_review(&sampler->pace, sampler->period, clock_now() - own->origin);
}

/* Skid has carried a sample of ring 3 into the kernel: it belongs where the program entered. */
static void record_at_entry(const struct cpu_counters *own, const struct trap_frame *frame,
                            u8 event, u64 weight)
{
    struct user_state user =
        trap_user_state(&own->cpu->processor, frame, thread_frame(own->cpu->thread));
    struct trap_frame entry = {.rip = user.rip, .rsp = user.rsp, .cs = SELECTOR_USER_CODE};

    memcpy(entry.registers, user.registers, sizeof(entry.registers));
    recorder_sample(own->recorder, &entry, event, weight);
}

static ALWAYS_INLINE void record_in_rings(const struct cpu_counters *own,
                                          const struct trap_frame *frame, u8 rings, u8 event,
                                          u64 weight)
{
    if (rings & (trap_from_user(frame) ? RING_USER : RING_KERNEL))
        recorder_sample(own->recorder, frame, event, weight);
    else if (rings == RING_USER && own->cpu->thread)
        record_at_entry(own, frame, event, weight);
    else
        recorder_filter(own->recorder, event);
}

/* As in perf, an event that has counted nothing gets no sample. */
static __attribute__((noinline)) void record_followers(struct cpu_counters *own,
                                                       const struct trap_frame *frame, u64 served)
{
    for (size_t i = 0; i < own->follower_count; i++) {
        struct follower *follower = &own->followers[i];
        u64 count = served & follower->leader->counter.global_bit ? follower_take(follower) : 0;

        if (count)
            record_in_rings(own, frame, follower->leader->rings, follower->event, count);
    }
}

static __attribute__((noinline)) u64 load_after_review(const struct cpu_counters *own,
                                                       struct sampler *sampler, u64 skid)
{
    sampler_review(own, sampler);
    return sampler_next_load(sampler, MIN(skid, sampler->period - 1));
}

/* In ring 0, or where the skid cannot just be taken off. Returns what to load the counter with. */
static __attribute__((noinline)) u64 record_with_care(const struct cpu_counters *own,
                                                      struct sampler *sampler,
                                                      const struct trap_frame *frame, u64 value)
{
    u64 late = sampler->excess + value, skid = late % sampler->period;
    u64 weight = sampler->period + late - skid;

    record_in_rings(own, frame, sampler->rings, sampler->event, weight);
    return pace_is_due(&sampler->pace) ? load_after_review(own, sampler, skid)
                                       : sampler_next_load(sampler, skid);
}

/* Returns what to load the counter with. */
static ALWAYS_INLINE u64 record_overflow(const struct cpu_counters *own, struct sampler *sampler,
                                         const struct trap_frame *frame, u64 skid)
{
    if (unlikely(skid >= sampler->plain_skid || !trap_from_user(frame) ||
                 !(sampler->rings & RING_USER)))
        return record_with_care(own, sampler, frame, skid);

    recorder_sample(own->recorder, frame, sampler->event, sampler->period);
    if (unlikely(pace_is_due(&sampler->pace)))
        return load_after_review(own, sampler, skid);
    return skid - sampler->period;
}

/*
 * One counter need not be stopped: it is read first and loaded last, which forgets what the handler
 * itself made it count. That is three register accesses, beside the LVT.
 *
 * The LVT is unmasked before the load. From Haswell on that may cost an unclaimed NMI, but the
 * other way round a running counter could overflow while masked, and never interrupt again.
 */
static bool serve_one(struct cpu *cpu, const struct trap_frame *frame)
{
    struct cpu_counters *own = counters_of[cpu->index];
    struct sampler *sampler = own->samplers;
    u64 value = pmc_read(&sampler->counter);

    if (unlikely(!has_overflowed(&sampler->counter, value))) {
        pmi_unmask();
        value = pmc_read(&sampler->counter);
        if (!has_overflowed(&sampler->counter, value))
            return false;
    }
    value = record_overflow(own, sampler, frame, value);
    pmc_acknowledge(&own->bank, sampler->counter.global_bit);
    pmi_unmask();
    pmc_write(&sampler->counter, value);
    return true;
}

/* Counters that see ring 0 are stopped, or each would sample the handling of the others. */
static bool serve_several(struct cpu *cpu, const struct trap_frame *frame)
{
    struct cpu_counters *own = counters_of[cpu->index];
    u64 served = 0;

    if (own->samples_ring_0)
        pmc_stop(&own->bank);
    for (size_t i = 0; i < own->sampler_count; i++) {
        struct sampler *sampler = &own->samplers[i];
        u64 value = pmc_read(&sampler->counter);

        if (has_overflowed(&sampler->counter, value)) {
            pmc_write(&sampler->counter, record_overflow(own, sampler, frame, value));
            served |= sampler->counter.global_bit;
        }
    }
    if (own->follower_count)
        record_followers(own, frame, served);
    if (served)
        pmc_acknowledge(&own->bank, served);
    pmi_unmask();
    if (own->samples_ring_0 && observe(own->running))
        pmc_start(&own->bank);
    return served;
}

const struct failure *sampler_set_up(const struct cpu_counters *own, struct sampler *sampler,
                                     const struct pmc *counter, u8 request)
{
    const struct planned_event *event = &counter_plan.events[request];
    u64 period = event->request.period;

    if (period > pmc_reach(counter))
        return refuse("the period of %s is too long: this processor takes at most %lu",
                      (const char *)event->request.name.data, pmc_reach(counter));
    *sampler = (struct sampler){
        .counter = *counter,
        .period = period,
        .event = event->event,
        .request = request,
        .rings = (u8)event->request.rings,
        .rule = pmc_load_rule_for(&own->bank.errata, counter->control),
        .pace = pace_for(event->request.frequency, period, pmc_reach(counter)),
    };
    return NULL;
}

const struct failure *sampler_add(struct cpu_counters *own, const struct pmc *counter, u8 request)
{
    struct sampler *sampler = &own->samplers[own->sampler_count];
    const struct failure *failure = sampler_set_up(own, sampler, counter, request);

    if (failure)
        return failure;
    own->sampler_count++;
    own->samples_ring_0 |= sampler->rings & RING_KERNEL;
    pmc_write(counter, sampler_next_load(sampler, 0));
    return NULL;
}

void samplers_listen(struct cpu_counters *own)
{
    if (!own->sampler_count)
        return;
    cpu_add_nmi_source(own->cpu,
                       own->sampler_count == 1 && !own->follower_count ? serve_one : serve_several);
    pmi_unmask();
}

static bool wait_until_served(const struct sampler *sampler, int patience)
{
    while (has_overflowed(&sampler->counter, pmc_read(&sampler->counter))) {
        if (!patience--)
            return false;
        spin_hint();
    }
    return true;
}

void samplers_flush(const struct cpu_counters *own)
{
    for (size_t i = 0; i < own->sampler_count; i++) {
        /* Nothing promises that a stopped counter's interrupt still comes. */
        if (!wait_until_served(&own->samplers[i], 1)) {
            lapic_send_nmi(own->cpu->apic_id);
            wait_until_served(&own->samplers[i], FLUSH_PATIENCE);
        }
    }
}

/* With a frequency, the period is the CPU's, and so is the progress. */
static void save(const struct sampler *sampler, struct thread_counters *thread)
{
    if (!sampler->pace.interval)
        thread->since_sample[sampler->request] = sampler_progress(sampler);
}

static void load(struct sampler *sampler, const struct thread_counters *thread)
{
    if (!sampler->pace.interval)
        pmc_write(&sampler->counter,
                  sampler_next_load(sampler, thread->since_sample[sampler->request]));
}

void samplers_save(const struct cpu_counters *own, struct thread_counters *thread)
{
    for (size_t i = 0; i < own->sampler_count; i++)
        save(&own->samplers[i], thread);
    for (size_t i = 0; i < own->precise_count; i++)
        save(&own->precise[i].sampler, thread);
}

void samplers_load(struct cpu_counters *own, const struct thread_counters *thread)
{
    for (size_t i = 0; i < own->sampler_count; i++)
        load(&own->samplers[i], thread);
    for (size_t i = 0; i < own->precise_count; i++)
        load(&own->precise[i].sampler, thread);
}
