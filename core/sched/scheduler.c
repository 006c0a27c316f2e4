#include "core/sched/scheduler.h"

#include "arch/msr.h"
#include "core/base/outcome.h"
#include "core/memory/pages.h"
#include "core/sched/job_clock.h"
#include "core/sched/load.h"
#include "core/sched/lock.h"
#include "core/space/tlb.h"

#define TIME_SLICE_NS (4 * NS_PER_MS)

struct cpu_schedule {
    struct context *idle;
    struct thread *promised; /* to this CPU, which is idle and has been woken for it */
    struct timer slice;
    bool slice_over;
    u64 busy_time;
};

static struct cpu_schedule schedules[MAX_CPUS] JOB_STATE;
static struct list queue JOB_STATE;        /* runnable threads that no CPU was free for */
static struct thread *last_dead JOB_STATE; /* it could not free the stack that it ran on */
static u64 switch_count JOB_STATE, queued_time JOB_STATE;
static bool is_winding_down JOB_STATE;
static switch_watcher *on_arrival, *on_leaving;
static wake_watcher *on_waking JOB_STATE;

void sched_watch_switches(switch_watcher *arrives, switch_watcher *leaves)
{
    on_arrival = arrives;
    on_leaving = leaves;
}

void sched_watch_wake_ups(wake_watcher *wakes)
{
    on_waking = wakes;
}

static bool is_stopped(void)
{
    return run_has_ended() && !is_winding_down;
}

static bool may_run_on(const struct thread *thread, const struct cpu *cpu)
{
    return cpu_set_has(&thread->affinity, cpu->index);
}

static bool is_free_for(const struct cpu *cpu, const struct thread *thread)
{
    return may_run_on(thread, cpu) && !cpu->thread && !schedules[cpu->index].promised;
}

/* One with no timer is best: a timer there belongs to a sleeper, and would interrupt this thread.
 */
static struct cpu *free_cpu_for(const struct thread *thread)
{
    struct cpu *found = NULL;

    if (thread->cpu && is_free_for(thread->cpu, thread))
        return thread->cpu;
    for_each_program_cpu(cpu) {
        if (!is_free_for(cpu, thread))
            continue;
        if (!timers_pending(cpu))
            return cpu;
        found = found ?: cpu;
    }
    return found;
}

/* This CPU passes a checkpoint anyway before it runs the program or halts. */
static void prompt(struct cpu *cpu)
{
    if (cpu == this_cpu())
        cpu_note_chores(cpu);
    else
        cpu_alert(cpu);
}

static void make_runnable(struct thread *thread)
{
    struct cpu *free = free_cpu_for(thread);

    thread->state = THREAD_RUNNABLE;
    if (free) {
        schedules[free->index].promised = thread;
        prompt(free);
        return;
    }
    list_append(&queue, &thread->in_queue);
    thread->queued_since = job_clock_now();
    for_each_program_cpu(cpu) {
        if (may_run_on(thread, cpu) && !timer_is_running(&schedules[cpu->index].slice))
            prompt(cpu);
    }
}

static struct thread *first_waiting_for(const struct cpu *cpu)
{
    list_for_each(struct thread, thread, &queue, in_queue) {
        if (may_run_on(thread, cpu))
            return thread;
    }
    return NULL;
}

static void leave_queue(struct thread *thread)
{
    list_remove(&thread->in_queue);
    queued_time += job_clock_now() - thread->queued_since;
}

static struct thread *take_next(const struct cpu *cpu)
{
    struct thread *next = schedules[cpu->index].promised;

    if (is_stopped())
        return NULL;
    schedules[cpu->index].promised = NULL;
    if (next)
        return next;
    next = first_waiting_for(cpu);
    if (next)
        leave_queue(next);
    return next;
}

static void put_aside(struct thread *thread, u64 now)
{
    fpu_save(&thread->fpu);
    thread->fs_base = msr_read(MSR_FS_BASE);
    thread->gs_base = msr_read(MSR_SHADOW_GS_BASE);
    if (thread->state == THREAD_DEAD)
        return;
    thread->usage.time += now - thread->running_since;
    thread->process_usage->time += now - thread->running_since;
    if (run_has_ended())
        return;
    thread->usage.switches++;
    thread->process_usage->switches++;
    switch_count++;
}

static void bring_in(struct cpu *cpu, struct thread *thread, u64 now)
{
    tlb_load(cpu, thread->space);
    cpu->policy = &thread->policy;
    cpu_note_chores(cpu);
    fpu_load(&thread->fpu);
    msr_write(MSR_FS_BASE, thread->fs_base);
    msr_write(MSR_SHADOW_GS_BASE, thread->gs_base);
    cpu->processor.task.kernel_stack = (u64)(thread->stack + THREAD_STACK_SIZE);
    thread->state = THREAD_RUNNING;
    thread->cpu = cpu;
    thread->running_since = now;
}

/* NULL is the CPU's idle loop. Returns, perhaps on another CPU, when the caller runs again. */
static void switch_to(struct thread *next)
{
    struct cpu *cpu = this_cpu();
    struct cpu_schedule *schedule = &schedules[cpu->index];
    struct thread *previous = cpu->thread;
    u64 now = job_clock_now();

    timer_cancel(&schedule->slice);
    schedule->slice_over = false;
    if (previous) {
        on_leaving(cpu, previous);
        put_aside(previous, now);
        schedule->busy_time += now - previous->running_since;
    }
    if (next)
        bring_in(cpu, next, now);
    publish(cpu->thread, next);
    if (next)
        on_arrival(cpu, next);
    else if (is_stopped())
        prompt(service_cpu);
    context_switch(previous ? &previous->context : &schedule->idle,
                   next ? next->context : schedule->idle);
}

static ALWAYS_INLINE void activate(struct thread *thread, enum wake_reason reason)
{
    if (unlikely(on_waking))
        on_waking(thread, reason);
    load_change(1);
    make_runnable(thread);
}

void sched_start(struct thread *thread)
{
    activate(thread, WAKE_EVENT);
}

void sched_yield(void)
{
    struct cpu *cpu = this_cpu();
    struct thread *next = take_next(cpu);

    if (!next && may_run_on(cpu->thread, cpu) && !is_stopped())
        return;
    make_runnable(cpu->thread);
    switch_to(next);
}

/* Each step of niceness is a factor of 5/4, which shares a CPU out as Linux does. */
u64 sched_slice_ns(const struct thread *thread)
{
    u64 ns = TIME_SLICE_NS;

    for (int nice = 0; nice < thread->nice; nice++)
        ns = ns * 4 / 5;
    for (int nice = 0; nice > thread->nice; nice--)
        ns = ns * 5 / 4;
    return ns;
}

static void end_slice(struct timer *timer)
{
    container_of(timer, struct cpu_schedule, slice)->slice_over = true;
}

void sched_checkpoint(void)
{
    struct cpu *cpu = this_cpu();

    timers_expire();
    while (is_stopped() || schedules[cpu->index].slice_over || !may_run_on(cpu->thread, cpu)) {
        schedules[cpu->index].slice_over = false;
        sched_yield();
        cpu = this_cpu();
    }

    struct timer *slice = &schedules[cpu->index].slice;
    if (!timer_is_running(slice) && first_waiting_for(cpu))
        timer_start(slice, job_clock_after(sched_slice_ns(cpu->thread)), end_slice);
}

void sched_leave_process(void)
{
    struct thread *thread = this_thread();

    thread->process_usage->time += job_clock_now() - thread->running_since;
    thread->process_usage = NULL;
}

void sched_exit(void)
{
    struct thread *thread = this_thread();

    if (last_dead)
        thread_destroy(last_dead);
    last_dead = thread;
    thread->state = THREAD_DEAD;
    load_change(-1);
    thread_retire(thread);
    switch_to(take_next(this_cpu()));
    __builtin_unreachable();
}

void sched_change_space(struct space *space)
{
    publish(this_thread()->space, space);
    tlb_load(this_cpu(), space);
}

void sched_set_affinity(struct thread *thread, const struct cpu_set *set)
{
    thread->affinity = *set;
    if (thread->state == THREAD_RUNNING) {
        prompt(thread->cpu);
    } else if (thread->in_queue.list == &queue) {
        leave_queue(thread);
        make_runnable(thread);
    }
}

static void time_out(struct timer *timer)
{
    sched_wake(container_of(timer, struct thread, timeout), WAKE_TIMEOUT);
}

enum wake_reason sched_wait(struct list *waiters, u64 deadline, bool interruptible)
{
    struct thread *thread = this_thread();

    if (deadline != TIME_NEVER) {
        if (deadline <= job_clock_now())
            return WAKE_TIMEOUT;
        timer_start(&thread->timeout, deadline, time_out);
    }
    if (waiters)
        list_append(waiters, &thread->in_queue);
    thread->state = THREAD_BLOCKED;
    load_change(-1);
    thread->interruptible = interruptible;
    switch_to(take_next(this_cpu()));
    return thread->woken_by;
}

/* Keeps the CPU. False if the run ended first. */
static bool stand_still_on(struct list *waiters)
{
    struct list_link *link = &this_thread()->in_queue;

    job_clock_now(); /* for the service CPU, which dates what it receives */
    list_append(waiters, link);
    while (link->list && !run_has_ended()) {
        kernel_unlock();
        halt_until_interrupt();
        kernel_lock();
    }

    bool was_woken = !link->list;
    list_remove(link);
    return was_woken;
}

void sched_wait_for_host(struct list *waiters)
{
    if (!job.deterministic || !stand_still_on(waiters))
        sched_wait(waiters, TIME_NEVER, false);
}

void sched_wake(struct thread *thread, enum wake_reason reason)
{
    list_remove(&thread->in_queue);
    if (unlikely(thread->state == THREAD_RUNNING)) { /* it stands still */
        prompt(thread->cpu);
        return;
    }
    timer_cancel(&thread->timeout);
    thread->woken_by = reason;
    activate(thread, reason);
}

void sched_wake_all(struct list *waiters)
{
    list_for_each(struct thread, thread, waiters, in_queue)
        sched_wake(thread, WAKE_EVENT);
}

void sched_interrupt(struct thread *thread)
{
    if (thread->state == THREAD_RUNNING)
        prompt(thread->cpu);
    else if (thread->state == THREAD_BLOCKED && thread->interruptible)
        sched_wake(thread, WAKE_SIGNAL);
}

static u64 time_of_this_turn(const struct thread *thread)
{
    return thread && thread->state == THREAD_RUNNING ? job_clock_now() - thread->running_since : 0;
}

u64 sched_thread_time(const struct thread *thread)
{
    return thread->usage.time + time_of_this_turn(thread);
}

u64 sched_process_time(const struct usage *process)
{
    u64 time = process->time;

    for_each_program_cpu(cpu) {
        if (cpu->thread && cpu->thread->process_usage == process)
            time += time_of_this_turn(cpu->thread);
    }
    return time;
}

u64 sched_cpu_time(const struct cpu *cpu)
{
    return schedules[cpu->index].busy_time + time_of_this_turn(cpu->thread);
}

u64 sched_queued_time(void)
{
    u64 time = queued_time, now = job_clock_now();

    list_for_each(struct thread, thread, &queue, in_queue)
        time += now - thread->queued_since;
    return time;
}

u64 sched_switch_count(void)
{
    return switch_count;
}

void sched_wind_down(void)
{
    is_winding_down = true;
    list_for_each(struct thread, thread, &all_threads, in_all_threads) {
        if (thread->state == THREAD_BLOCKED)
            sched_wake(thread, WAKE_SIGNAL);
    }
    for_each_program_cpu(cpu)
        prompt(cpu);
}

bool sched_has_wound_down(void)
{
    for_each_program_cpu(cpu) {
        if (cpu->thread || schedules[cpu->index].promised || queue.first)
            return false;
    }
    if (last_dead)
        thread_destroy(last_dead);
    last_dead = NULL;
    return true;
}

u64 sched_run_threads(void)
{
    struct cpu *cpu = this_cpu();
    u64 next_timer = TIME_NEVER;

    kernel_lock();
    while (cpu->runs_program && !is_stopped()) {
        timers_expire();

        struct thread *next = take_next(cpu);
        if (next) {
            switch_to(next);
        } else if (!job_clock_skip_to(timers_next())) {
            next_timer = timers_next();
            break;
        }
    }
    kernel_unlock();
    return next_timer;
}

void sched_idle_loop(void)
{
    for (;;) {
        cpu_interrupt_at(sched_run_threads());
        halt_until_interrupt();
    }
}
