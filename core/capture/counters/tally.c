#include "core/capture/counters/tally.h"

#include "core/base/clock.h"
#include "core/capture/capture.h"
#include "core/link/outbox.h"
#include "drivers/perf_metrics.h"

static void charge(struct cpu_counters *own, size_t column, u64 amount)
{
    own->tally[column] += amount;
    if (own->thread)
        own->thread->tally[column] += amount;
}

static u64 advance(u64 *last, u64 now)
{
    u64 difference = now - *last;

    *last = now;
    return difference;
}

/* The metrics are shares of all slots since their reset, so each stretch starts from nothing. */
static void charge_metrics(struct cpu_counters *own, struct gauge *gauge, u64 slots)
{
    if (own->running)
        pmc_stop(&own->bank);

    u64 shares = perf_metrics_read();

    for (size_t i = 1; i <= gauge->metric_count; i++, shares >>= 8)
        charge(own, TALLY_FIRST_REQUEST + gauge->request + i, slots * (u8)shares / METRIC_WHOLE);
    perf_metrics_reset(gauge->counter);
    gauge->last_value = 0;
    if (own->running)
        pmc_start(&own->bank);
}

void tally_begin(struct cpu_counters *own)
{
    for (size_t i = 0; i < own->gauge_count; i++) {
        struct gauge *gauge = &own->gauges[i];

        if (gauge->metric_count)
            perf_metrics_reset(gauge->counter);
        gauge->last_value = pmc_read(gauge->counter);
    }
    own->last_faults = own->cpu->page_faults;
    own->last_interrupts = own->cpu->interrupts;
    own->last_time = clock_now();
    if (!own->began)
        own->began = own->last_time;
}

void tally_settle(struct cpu_counters *own)
{
    charge(own, TALLY_TIME, advance(&own->last_time, clock_now()));
    charge(own, TALLY_PAGE_FAULTS, advance(&own->last_faults, own->cpu->page_faults));
    charge(own, TALLY_INTERRUPTS, advance(&own->last_interrupts, own->cpu->interrupts));
    for (size_t i = 0; i < own->gauge_count; i++) {
        struct gauge *gauge = &own->gauges[i];
        u64 gain = advance(&gauge->last_value, pmc_read(gauge->counter)) & pmc_mask(gauge->counter);

        charge(own, TALLY_FIRST_REQUEST + gauge->request, gain);
        if (gauge->metric_count)
            charge_metrics(own, gauge, gain);
    }
}

void tally_note(struct cpu_counters *own, enum tally_column column)
{
    if (own->cpu->capture->gate_open)
        charge(own, column, 1);
}

void tally_load(const struct cpu_counters *own, const struct thread_counters *thread)
{
    for (size_t i = 0; i < own->gauge_count; i++) {
        const struct gauge *gauge = &own->gauges[i];
        u64 count = thread->tally[TALLY_FIRST_REQUEST + gauge->request];

        pmc_write(gauge->counter, count & pmc_reach(gauge->counter));
    }
}

struct bytes tally_encode(const u64 *tally, u8 room[CODED_TALLY_SIZE])
{
    struct writer out = {room, room + CODED_TALLY_SIZE, false};

    for (size_t i = 0; i < tally_width(); i++)
        put_number(&out, tally[i]);
    return (struct bytes){room, (size_t)(out.next - room)};
}

/* A probe's trap may be refunded after it has been sent. The next tally then makes up for it. */
static void send(struct tally_message message, const u64 *tally, u64 *sent)
{
    u64 gains[TALLY_COLUMNS] = {0};
    u8 room[CODED_TALLY_SIZE];

    for (size_t i = 0; i < tally_width(); i++)
        gains[i] = advance(&sent[i], MAX(tally[i], sent[i]));
    message.columns = tally_encode(gains, room);
    outbox_describe(&tally_layout, &message);
}

void tally_send_cpu(struct cpu_counters *own)
{
    send(
        (struct tally_message){.id = own->cpu->index, .began = own->began, .ended = own->last_time},
        own->tally, own->sent);
}

void tally_send_thread(struct thread_counters *thread)
{
    send((struct tally_message){.is_thread = true, .id = thread->id}, thread->tally, thread->sent);
}
