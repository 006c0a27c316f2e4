#include "core/run/service.h"

#include "core/base/clock.h"
#include "core/base/job.h"
#include "core/base/outcome.h"
#include "core/capture/capture.h"
#include "core/capture/sample_stream.h"
#include "core/capture/stack_dump.h"
#include "core/capture/ticker.h"
#include "core/link/link.h"
#include "core/link/notes.h"
#include "core/link/outbox.h"
#include "core/linux/fs/console.h"
#include "core/linux/fs/host_files.h"
#include "core/linux/output.h"
#include "core/memory/pages.h"
#include "core/run/ending.h"
#include "core/sched/lock.h"
#include "core/sched/timer.h"

#define ROUND_INTERVAL_NS  NS_PER_MS
#define TOTALS_INTERVAL_NS NS_PER_SECOND
#define HOST_POLL_NS       (100 * NS_PER_MS) /* where polling means interrupting the program */
#define SEIZE_PATIENCE_NS  (500 * NS_PER_MS)
#define HOLD_POLL_NS       (200 * NS_PER_US)
#define REPLY_POLL_NS      (50 * NS_PER_US) /* a window raises no interrupt */
#define LOCK_PATIENCE_NS   (200 * NS_PER_US)
#define FRAMES_A_ROUND     16

static struct spinlock link_lock; /* only a panic ever contends */
static bool link_is_open;
static struct {
    u64 timeout, delay, totals;
} due JOB_STATE;
static struct timer duty JOB_STATE;

/* What the host sent while the kernel lock could not be had. */
static struct frame heard JOB_STATE;
static bool has_heard JOB_STATE;

void service_open(void)
{
    link_open();
    publish(link_is_open, true);
}

static void halt_briefly(u64 time)
{
    cpu_interrupt_at(MIN(MIN(time, link_next_poll()), clock_after(ROUND_INTERVAL_NS)));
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

void service_keep_link(void)
{
    if (!poll_link())
        halt_briefly(TIME_NEVER);
}

void service_begin_run(void)
{
    link_begin_run();
    outbox_begin_run();
    due.timeout = due.delay = TIME_NEVER;
    due.totals = clock_after(TOTALS_INTERVAL_NS);
}

/* With no CPU to spare, timeouts and the host's requests have to interrupt the program. */
static void do_duty(struct timer *timer)
{
    u64 next_poll = job.has_host ? clock_after(HOST_POLL_NS) : TIME_NEVER;
    u64 next = MIN(MIN(due.timeout, due.delay), next_poll);

    if (run_has_ended())
        return;
    service_cpu->capture->hold_asked = true;
    if (next != TIME_NEVER)
        timer_start(timer, MAX(next, clock_after(NS_PER_MS)), do_duty);
}

void service_program_begins(void)
{
    run_report_statistic("program_start_time", clock_now());
    publish(due.timeout, job.timeout ? clock_after(job.timeout) : TIME_NEVER);
    publish(due.delay, job.delay ? clock_after(job.delay) : TIME_NEVER);
    if (service_cpu->runs_program)
        do_duty(&duty);
    capture_program_begins();
}

/* The rings and the UART cannot wait for the lock. What needs it is left for a later round. */
static bool lock_soon(void)
{
    return kernel_lock_before(clock_after(LOCK_PATIENCE_NS));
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
    }
}

/* False if it has to wait. */
static bool act_on(const struct frame *frame)
{
    struct control_message control;
    bool is_control = message_decode(&control_layout, frame, &control);

    if (is_control && control.action != CONTROL_CLOSE_OUTPUT) {
        obey(&control);
        return true;
    }
    if (!lock_soon())
        return false;
    if (is_control)
        console_close_output(control.value);
    else if (host_files_knows(frame))
        run_end_if(host_files_accept(frame));
    else if (capture_knows(frame))
        run_end_if(capture_configure(frame));
    else
        console_accept(frame);
    kernel_unlock();
    return true;
}

static bool hear_host(void)
{
    static u8 kept[FRAME_MAX_PAYLOAD]; /* the link reuses its own copy */
    int count = 0;

    for (; count < FRAMES_A_ROUND && (has_heard || link_receive(&heard)); count++) {
        has_heard = !run_has_ended() && !act_on(&heard);
        if (has_heard) {
            heard.payload.data = memmove(kept, heard.payload.data, heard.payload.size);
            return true;
        }
    }
    return count > 0;
}

static bool is_due(u64 *time, u64 next)
{
    bool reached = clock_now() >= observe(*time);

    if (reached)
        *time = next;
    return reached;
}

static void keep_appointments(void)
{
    ticker_poll();
    capture_poll();
    if (is_due(&due.timeout, TIME_NEVER))
        time_out();
    if (clock_now() >= observe(due.delay) && lock_soon()) {
        due.delay = TIME_NEVER;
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
    run_end_if(outbox_failure());
    if (output_has_waiters_to_wake() && lock_soon()) {
        output_wake_waiters();
        kernel_unlock();
        busy = true;
    }
    return busy;
}

void service_work_or_halt(u64 time)
{
    if (service_work())
        return;
    if (host_files_reply_is_near())
        time = MIN(time, clock_after(REPLY_POLL_NS));
    halt_briefly(MIN(time, ticker_next_poll()));
}

static void wait_for_room(struct cpu *cpu)
{
    service_wake();
    while (cpu == service_cpu && service_work())
        continue;
    while (capture_must_hold(cpu) && !run_has_ended()) {
        if (cpu == service_cpu) {
            service_work_or_halt(TIME_NEVER);
        } else {
            cpu_interrupt_at(clock_after(HOLD_POLL_NS));
            halt_until_interrupt();
        }
    }
}

void service_hold(struct cpu *cpu)
{
    if (run_has_ended()) {
        publish(cpu->capture->hold_asked, false);
        return;
    }
    capture_begin_hold(cpu);
    wait_for_room(cpu);
    capture_end_hold(cpu);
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
