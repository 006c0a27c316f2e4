/*
 * An overflow shows in the counter itself, on every part, so no status register is read. What the
 * counter holds then is the skid, which is taken off the next period: N events give N / period
 * samples however late the interrupts come.
 */

#include "core/capture/counters/sampler.h"

#include "core/capture/pmi.h"
#include "core/clock.h"
#include "core/outcome.h"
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

/* In ring 0, or after more skid than a period. Returns the skid that is left over. */
static __attribute__((noinline)) u64 record_with_care(const struct cpu_counters *own,
                                                      const struct sampler *sampler,
                                                      const struct trap_frame *frame, u64 skid)
{
    u64 weight = sampler->period + skid - skid % sampler->period;

    if (sampler->rings & (trap_from_user(frame) ? RING_USER : RING_KERNEL))
        recorder_sample(own->recorder, frame, sampler->event, weight);
    else if (sampler->rings == RING_USER && own->cpu->thread)
        record_at_entry(own, frame, sampler->event, weight);
    else
        recorder_filter(own->recorder, sampler->event);
    return skid % sampler->period;
}

/* Returns what to load the counter with. */
static ALWAYS_INLINE u64 record_overflow(const struct cpu_counters *own, struct sampler *sampler,
                                         const struct trap_frame *frame, u64 skid)
{
    if (likely(skid < sampler->period && trap_from_user(frame) && sampler->rings & RING_USER))
        recorder_sample(own->recorder, frame, sampler->event, sampler->period);
    else
        skid = record_with_care(own, sampler, frame, skid);

    if (unlikely(!--sampler->until_review)) {
        review_period(own, sampler);
        skid = MIN(skid, sampler->period - 1);
    }
    return skid - sampler->period;
}

/*
 * One counter need not be stopped: it is read first and loaded last, which forgets what the handler
 * itself made it count. That is three register accesses, beside the LVT.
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

bool sampler_add(struct cpu_counters *own, const struct pmc *counter, u8 request)
{
    const struct planned_event *event = &counter_plan.events[request];
    u64 period = event->request.period, frequency = event->request.frequency;

    if (period > pmc_reach(counter))
        return run_refuse("the period of %s is too long: this processor takes at most %lu",
                          (const char *)event->request.name.data, pmc_reach(counter));
    own->samplers[own->sampler_count++] = (struct sampler){
        .counter = *counter,
        .period = period,
        .event = event->event,
        .request = request,
        .rings = (u8)event->request.rings,
        .interval = frequency ? clock_hz() / frequency : 0,
        .least_period = period,
        .window = 1,
        .until_review = frequency ? 1 : UINT64_MAX,
    };
    own->samples_ring_0 |= event->request.rings & RING_KERNEL;
    pmc_write(counter, -period);
    return true;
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
                (pmc_read(&sampler->counter) + sampler->period) & pmc_mask(&sampler->counter);
    }
}

void samplers_load(const struct cpu_counters *own, const struct thread_counters *thread)
{
    for (size_t i = 0; i < own->sampler_count; i++) {
        const struct sampler *sampler = &own->samplers[i];
        u64 progress = MIN(thread->since_sample[sampler->request], sampler->period - 1);

        if (!sampler->interval)
            pmc_write(&sampler->counter, progress - sampler->period);
    }
}
