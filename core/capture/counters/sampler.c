/*
 * An overflow shows in the counter itself, on every part, so no status register is read. What the
 * counter holds then is the skid, which is taken off the next period: N events give N / period
 * samples however late the interrupts come.
 */

#include "core/capture/counters/sampler.h"

#include "core/base/clock.h"
#include "core/capture/pmi.h"
#include "lib/string.h"

#define FLUSH_PATIENCE 100000

/* A review scales the period by a ratio, in which this is 1. */
#define UNITY          ((u64)256)
#define TOLERANCE      (UNITY / 16)
#define MOST_GROWTH    (UNITY * 16)
#define MOST_SHRINKAGE (UNITY / 4)
#define LONGEST_WINDOW 32

static bool has_overflowed(const struct pmc *counter, u64 value)
{
    return !(value & counter->sign);
}

/* What to load the counter with, `progress` events into its period, or even past its end. */
static u64 next_load(struct sampler *sampler, u64 progress)
{
    struct pmc_load_rule rule = sampler->rule;
    u64 left = progress < sampler->period ? sampler->period - progress : 0;
    u64 load = align_up(MAX(left, rule.least), rule.step);

    sampler->excess = progress + load - sampler->period;
    sampler->plain_skid = sampler->excess || rule.step > 1 ? 0 : sampler->period - rule.least + 1;
    return -load;
}

/* Steers towards the frequency. The window grows while the rate holds, so this seldom runs. */
static void review_period(const struct cpu_counters *own, struct sampler *sampler)
{
    u64 now = clock_now() - own->origin, elapsed = MAX(now - sampler->reviewed_at, 1);
    u64 ratio = sampler->window * sampler->interval * UNITY / elapsed;
    bool is_near = ratio > UNITY / 2 && ratio < UNITY * 2;

    ratio = MAX(MIN(ratio, MOST_GROWTH), MOST_SHRINKAGE);
    if (ratio < UNITY - TOLERANCE || ratio > UNITY + TOLERANCE) {
        u64 period = MAX(sampler->period * ratio / UNITY, sampler->least_period);

        sampler->period = MIN(period, pmc_reach(&sampler->counter));
    }
    sampler->window = is_near ? MIN(sampler->window * 2, LONGEST_WINDOW) : 1;
    sampler->until_review = sampler->window;
    sampler->reviewed_at = now;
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

static __attribute__((noinline)) u64 load_after_review(const struct cpu_counters *own,
                                                       struct sampler *sampler, u64 skid)
{
    review_period(own, sampler);
    return next_load(sampler, MIN(skid, sampler->period - 1));
}

/* In ring 0, or where the skid cannot just be taken off. Returns what to load the counter with. */
static __attribute__((noinline)) u64 record_with_care(const struct cpu_counters *own,
                                                      struct sampler *sampler,
                                                      const struct trap_frame *frame, u64 value)
{
    u64 late = sampler->excess + value, skid = late % sampler->period;
    u64 weight = sampler->period + late - skid;

    if (sampler->rings & (trap_from_user(frame) ? RING_USER : RING_KERNEL))
        recorder_sample(own->recorder, frame, sampler->event, weight);
    else if (sampler->rings == RING_USER && own->cpu->thread)
        record_at_entry(own, frame, sampler->event, weight);
    else
        recorder_filter(own->recorder, sampler->event);
    return --sampler->until_review ? next_load(sampler, skid)
                                   : load_after_review(own, sampler, skid);
}

/* Returns what to load the counter with. */
static ALWAYS_INLINE u64 record_overflow(const struct cpu_counters *own, struct sampler *sampler,
                                         const struct trap_frame *frame, u64 skid)
{
    if (unlikely(skid >= sampler->plain_skid || !trap_from_user(frame) ||
                 !(sampler->rings & RING_USER)))
        return record_with_care(own, sampler, frame, skid);

    recorder_sample(own->recorder, frame, sampler->event, sampler->period);
    if (unlikely(!--sampler->until_review))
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
    if (served)
        pmc_acknowledge(&own->bank, served);
    pmi_unmask();
    if (own->samples_ring_0 && observe(own->running))
        pmc_start(&own->bank);
    return served;
}

const struct failure *sampler_add(struct cpu_counters *own, const struct pmc *counter, u8 request)
{
    const struct planned_event *event = &counter_plan.events[request];
    u64 period = event->request.period, frequency = event->request.frequency;

    if (period > pmc_reach(counter))
        return refuse("the period of %s is too long: this processor takes at most %lu",
                      (const char *)event->request.name.data, pmc_reach(counter));

    struct sampler *sampler = &own->samplers[own->sampler_count++];
    *sampler = (struct sampler){
        .counter = *counter,
        .period = period,
        .event = event->event,
        .request = request,
        .rings = (u8)event->request.rings,
        .rule = pmc_load_rule_for(&own->bank.errata, counter->control),
        .interval = frequency ? clock_hz() / frequency : 0,
        .least_period = period,
        .window = 1,
        .until_review = frequency ? 1 : UINT64_MAX,
    };
    own->samples_ring_0 |= event->request.rings & RING_KERNEL;
    pmc_write(counter, next_load(sampler, 0));
    return NULL;
}

void samplers_listen(struct cpu_counters *own)
{
    if (!own->sampler_count)
        return;
    cpu_add_nmi_source(own->cpu, own->sampler_count == 1 ? serve_one : serve_several);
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
void samplers_save(const struct cpu_counters *own, struct thread_counters *thread)
{
    for (size_t i = 0; i < own->sampler_count; i++) {
        const struct sampler *sampler = &own->samplers[i];

        if (!sampler->interval)
            thread->since_sample[sampler->request] =
                (pmc_read(&sampler->counter) + sampler->period + sampler->excess) &
                pmc_mask(&sampler->counter);
    }
}

void samplers_load(struct cpu_counters *own, const struct thread_counters *thread)
{
    for (size_t i = 0; i < own->sampler_count; i++) {
        struct sampler *sampler = &own->samplers[i];

        if (!sampler->interval)
            pmc_write(&sampler->counter,
                      next_load(sampler, thread->since_sample[sampler->request]));
    }
}
