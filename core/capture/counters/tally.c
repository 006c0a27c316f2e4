#include "core/capture/counters/tally.h"

#include "core/base/clock.h"
#include "core/capture/counters/plan.h"
#include "core/link/outbox.h"
#include "drivers/perf_metrics.h"
#include "lib/wire/cursor.h"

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
    if (own->running)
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

static void send(struct tally_message message, const u64 *tally)
{
    u8 columns[TALLY_COLUMNS * NUMBER_MAX_SIZE];
    struct writer out = {columns, columns + sizeof(columns), false};

    for (size_t i = 0; i < TALLY_FIRST_REQUEST + counter_plan.count; i++)
        put_number(&out, tally[i]);
    message.columns = (struct bytes){columns, (size_t)(out.next - columns)};
    outbox_describe(&tally_layout, &message);
}

void tally_send_cpu(const struct cpu_counters *own)
{
    send(
        (struct tally_message){.id = own->cpu->index, .began = own->began, .ended = own->last_time},
        own->tally);
}

void tally_send_thread(const struct thread_counters *thread)
{
    send((struct tally_message){.is_thread = true, .id = thread->id}, thread->tally);
}
