#include "core/run/service.h"

#include "core/base/clock.h"
#include "core/base/job.h"
#include "core/base/outcome.h"
#include "core/capture/capture.h"
#include "core/capture/sample_stream.h"
#include "core/capture/stack_dump.h"
#include "core/capture/ticker.h"
#include "core/link/link.h"
#include "core/link/outbox.h"
#include "core/linux/fs/console.h"
#include "core/linux/fs/host_files.h"
#include "core/memory/pages.h"
#include "core/sched/lock.h"

#define ROUND_INTERVAL_NS  NS_PER_MS
#define TOTALS_INTERVAL_NS NS_PER_SECOND
#define HOST_POLL_NS       (100 * NS_PER_MS) /* where polling means interrupting the program */
#define SEIZE_PATIENCE_NS  (500 * NS_PER_MS)
#define FRAMES_A_ROUND     16

static struct spinlock link_lock; /* only a panic ever contends */
static bool link_is_open;
static struct {
    u64 timeout, delay, totals;
} due JOB_STATE;

void service_open(void)
{
    link_open();
    publish(link_is_open, true);
}

static void halt_briefly(u64 time)
{
    cpu_interrupt_at(MIN(time, clock_after(ROUND_INTERVAL_NS)));
    halt_until_interrupt();
}

static bool poll_link(void)
{
    spin_lock(&link_lock);
    bool busy = link_poll();
    spin_unlock(&link_lock);
    return busy;
}

void service_interrupted(void)
{
    poll_link();
}

void service_await_frame(struct frame *frame)
{
    while (!link_receive(frame)) {
        bool busy = poll_link();

        if (link_receive(frame))
            return;
        if (!busy)
            halt_briefly(TIME_NEVER);
    }
}

void service_begin_run(void)
{
    link_begin_run();
    outbox_begin_run();
    due.timeout = job.timeout ? clock_after(job.timeout) : TIME_NEVER;
    due.delay = job.delay ? clock_after(job.delay) : TIME_NEVER;
    due.totals = clock_after(TOTALS_INTERVAL_NS);
}

static void time_out(void)
{
    stack_dump_all();
    run_end(&(struct exit_message){.cause = CAUSE_TIMED_OUT});
}

static void obey(const struct control_message *control)
{
    if (control->action == CONTROL_STOP) {
        run_end(&(struct exit_message){.cause = CAUSE_STOPPED, .code = control->value});
    } else if (control->action == CONTROL_TIME_OUT) {
        time_out();
    } else if (control->action == CONTROL_STACK_DUMP) {
        stack_dump_all();
        capture_dump();
    } else if (control->action == CONTROL_CLOSE_OUTPUT) {
        console_close_output(control->value);
    }
}

static bool hear_host(void)
{
    struct control_message control;
    struct frame frame;
    int heard = 0;

    for (; heard < FRAMES_A_ROUND && link_receive(&frame); heard++) {
        if (run_has_ended())
            continue;
        if (message_decode(&control_layout, &frame, &control)) {
            obey(&control);
            continue;
        }
        kernel_lock();
        if (!host_files_accept(&frame) && !capture_configure(&frame))
            console_accept(&frame);
        kernel_unlock();
    }
    return heard > 0;
}

static bool is_due(u64 *time, u64 next)
{
    bool reached = clock_now() >= *time;

    if (reached)
        *time = next;
    return reached;
}

static void keep_appointments(void)
{
    ticker_poll();
    if (is_due(&due.timeout, TIME_NEVER))
        time_out();
    if (is_due(&due.delay, TIME_NEVER)) {
        kernel_lock();
        capture_enable(true);
        kernel_unlock();
    }
    if (is_due(&due.totals, clock_after(TOTALS_INTERVAL_NS)) && !outbox_is_full())
        sample_stream_report_totals(false);
}

/* In turns, so that neither the program's output nor one kind of trace starves the others. */
static bool fill_link(void)
{
    static bool (*const sources[])(void) = {outbox_deliver_one, sample_stream_drain, capture_drain};
    static size_t turn;
    size_t idle = 0, busy = 0;

    spin_lock(&link_lock);
    while (idle < ARRAY_SIZE(sources) && busy < FRAMES_A_ROUND && link_has_room()) {
        bool had_work = sources[turn]();

        turn = (turn + 1) % ARRAY_SIZE(sources);
        idle = had_work ? 0 : idle + 1;
        busy += had_work;
    }
    spin_unlock(&link_lock);
    return idle < ARRAY_SIZE(sources);
}

bool service_work(void)
{
    bool has_more = fill_link();
    bool busy = poll_link();

    busy |= hear_host() || (has_more && link_has_room());
    if (run_has_ended())
        return busy;
    keep_appointments();
    if (outbox_has_waiters_to_wake()) {
        kernel_lock();
        outbox_wake_waiters();
        kernel_unlock();
        busy = true;
    }
    return busy;
}

void service_work_or_halt(u64 time)
{
    if (!service_work())
        halt_briefly(MIN(time, ticker_next_poll()));
}

u64 service_next_duty(void)
{
    return MIN(MIN(due.timeout, due.delay), job.has_host ? clock_after(HOST_POLL_NS) : TIME_NEVER);
}

void service_wake(void)
{
    if (this_cpu() != service_cpu)
        cpu_alert(service_cpu);
}

void service_send_all(void)
{
    while (fill_link())
        service_work_or_halt(TIME_NEVER);
}

void service_flush_link(void)
{
    service_send_all();
    while (!link_is_flushed())
        service_work_or_halt(TIME_NEVER);
}

bool service_seize_link(void)
{
    if (!observe(link_is_open))
        return false;
    for (u64 give_up = clock_after(SEIZE_PATIENCE_NS);
         !spin_try_lock(&link_lock) && clock_now() < give_up;)
        spin_hint();
    return true;
}
