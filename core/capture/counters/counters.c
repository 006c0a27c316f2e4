/* Counts and samples with the performance counters. */

#include "core/capture/counters/counters.h"

#include "core/base/clock.h"
#include "core/base/job.h"
#include "core/base/outcome.h"
#include "core/capture/capture.h"
#include "core/capture/counters/flaws.h"
#include "core/capture/counters/followers.h"
#include "core/capture/counters/intervals.h"
#include "core/capture/counters/precise.h"
#include "core/capture/counters/precision.h"
#include "core/capture/counters/sampler.h"
#include "core/capture/counters/self_test.h"
#include "core/capture/counters/tally.h"
#include "core/capture/counters/topdown.h"
#include "core/capture/facility.h"
#include "core/capture/pmi.h"
#include "core/capture/ticker.h"
#include "core/link/notes.h"
#include "core/link/outbox.h"
#include "core/memory/heap.h"
#include "drivers/perf_metrics.h"
#include "drivers/pmc_intel.h"
#include "lib/pmu/placement.h"
#include "lib/string.h"

struct cpu_counters *counters_of[MAX_CPUS] JOB_STATE;

static struct list living_threads JOB_STATE;

/* Counters that only count must be read before they can wrap: every 90 minutes, with 48 bits. */
static u64 reading_interval JOB_STATE, next_reading JOB_STATE;

static void test_here(struct cpu *cpu)
{
    struct cpu_counters *own = counters_of[cpu->index];
    struct counter_health_message found = counters_self_test(cpu, &own->bank);

    own->health = (enum counter_health)found.health;
    own->stalled = found.stalled;
    own->pebs.caps = pebs_caps_of(&own->bank.caps, found.capabilities, found.misc_enable);
    topdown_find_design(own, found.capabilities);
    if (counter_plan.has_setup)
        outbox_describe(&counter_health_layout, &found);
}

static const struct failure *test_each_cpu(void)
{
    for_each_program_cpu(cpu) {
        struct cpu_counters *own = pages_alloc(sizeof(*own), PAGES_FOR_PROGRAM, cpu->node);

        if (!own)
            return refuse_for_memory("the counters");
        own->cpu = cpu;
        own->recorder = cpu->capture->in_nmi;
        counters_of[cpu->index] = own;
    }
    cpus_call_in_turn(test_here);
    return NULL;
}

static bool take_over_timed_samples(void)
{
    if (plan_sample_cycles()) {
        ticker_stand_down();
        return true;
    }
    if (counters_of[0]->health == COUNTERS_ONLY_COUNT)
        run_warn("this machine's counters count but never interrupt, so a timer takes the samples "
                 "in place of cycles");
    return false;
}

static void describe_group(size_t request, struct event_message *message)
{
    const struct planned_event *event = &counter_plan.events[request];
    bool leads = request + 1 < counter_plan.count && event[1].request.is_follower;

    if (!leads && !event->request.is_follower)
        return;
    message->group = plan_leader_of(request) + 1;
    message->generic = event->request.generic;
    message->rings = event->request.rings;
    if (event->request.is_follower)
        message->source = bytes_of_text("reading it at each sample of its group");
}

static void describe_sampled_events(void)
{
    for (size_t i = 0; i < counter_plan.count; i++) {
        struct planned_event *event = &counter_plan.events[i];

        if (event->pass != counter_plan.setup.pass ||
            !(event->request.period || event->request.is_follower))
            continue;

        struct event_message message = {
            .kind = EVENT_COUNTER,
            .frequency = event->request.frequency,
            .period = event->request.frequency ? 0 : event->request.period,
            .name = event->request.name,
            .source = bytes_of_text("counter overflow NMI"),
        };

        if (event->request.precision)
            precision_describe(&event->request, &message);
        describe_group(i, &message);
        event->event = capture_add_event(&message);
    }
}

static const struct failure *prepare(bool *is_used)
{
    bool wants_cycles = job.prefer_cycles && job.frequency && !counter_plan.count &&
                        !counter_plan.setup.topdown_level;

    if (!counter_plan.has_setup && !wants_cycles)
        return NULL;

    const struct failure *failure = test_each_cpu();
    if (failure || (wants_cycles && !take_over_timed_samples()))
        return failure;
    *is_used = true;
    failure = topdown_add_to_plan() ?: plan_make();
    if (!failure)
        counters_warn_of_flaws();
    describe_sampled_events();
    return failure;
}

static void add_gauge(struct cpu_counters *own, const struct pmc *counter, u8 request)
{
    u64 interval = counter->sign / pmu_most_events_a_tick(&own->bank.caps, counter->control) * 2;

    own->gauges[own->gauge_count++] =
        (struct gauge){counter, request, counter_plan.events[request].metric_count, 0};
    if (counter_plan.events[request].metric_count)
        perf_metrics_add(&own->bank);
    if (!reading_interval || interval < reading_interval) {
        reading_interval = interval;
        next_reading = clock_now() + interval;
    }
}

static const struct failure *add_counter(struct cpu_counters *own, unsigned number, u64 code,
                                         u8 request)
{
    if (request == REQUEST_OF_HELPER) {
        pmc_add(&own->bank, number, code | CONTROL_USER | CONTROL_KERNEL);
        return NULL;
    }

    const struct counter_request_message *wanted = &counter_plan.events[request].request;
    u64 control = code | (wanted->rings & RING_USER ? CONTROL_USER : 0) |
                  (wanted->rings & RING_KERNEL ? CONTROL_KERNEL : 0);

    if (wanted->precision)
        return precise_add(own, number, control, request);
    if (wanted->period)
        return sampler_add(own, pmc_add(&own->bank, number, control | CONTROL_INTERRUPT), request);
    if (wanted->is_follower)
        follower_add(own, number, control, request);
    else
        add_gauge(own, pmc_add(&own->bank, number, control), request);
    return NULL;
}

static const struct failure *set_second_registers(const struct placement *placement)
{
    for (enum second_register which = SECOND_OFFCORE_0; which < SECOND_REGISTER_COUNT; which++) {
        u64 value = placement->second_values[which];

        if (value && !pmc_intel_set_second(which, value))
            return refuse("%s=0x%lx cannot be counted: this machine lacks that second register, as "
                          "KVM does, or some of those bits",
                          which == SECOND_FRONT_END ? "frontend" : "offcore_rsp", value);
    }
    return NULL;
}

static const struct failure *cpu_start(struct cpu *cpu)
{
    struct cpu_counters *own = counters_of[cpu->index];
    struct placement placement;

    if (own->health == COUNTERS_ABSENT || !plan_place(own, counter_plan.setup.pass, &placement))
        return NULL;

    const struct failure *failure = set_second_registers(&placement);

    precise_open(own, &placement);
    for (size_t i = 0; i < placement.count && !failure; i++)
        failure =
            add_counter(own, placement.counters[i], placement.codes[i], placement.requests[i]);
    if (failure)
        return failure;
    samplers_listen(own);
    write_cr4(read_cr4() | CR4_USER_RDPMC);
    return NULL;
}

/* `running` changes first, since the NMI handler starts the bank again only while it is set. */
static void resume(struct cpu_counters *own)
{
    own->origin += clock_now() - own->paused_at;
    tally_begin(own);
    precise_resume(own);
    publish(own->running, true);
    if (own->bank.count)
        pmc_start(&own->bank);
}

static void pause(struct cpu_counters *own)
{
    publish(own->running, false);
    if (own->bank.count)
        pmc_stop(&own->bank);
    tally_settle(own);
    samplers_flush(own);
    precise_pause(own);
    own->paused_at = clock_now();
}

static void run_if(struct cpu_counters *own, bool should_run)
{
    if (should_run && !own->running)
        resume(own);
    else if (!should_run && own->running)
        pause(own);
}

static void follow_gate(struct cpu *cpu)
{
    struct cpu_counters *own = counters_of[cpu->index];
    bool has_subject = own->thread ? !own->thread->is_in_probe : counter_plan.setup.whole_cpus;

    run_if(own, cpu->capture->gate_open && has_subject);
}

static void set_in_probe(struct cpu *cpu, bool is_in_probe)
{
    cpu->thread->counters->is_in_probe = is_in_probe;
    follow_gate(cpu);
}

void counters_step_aside(void)
{
    set_in_probe(this_cpu(), true);
}

void counters_step_back(void)
{
    set_in_probe(this_cpu(), false);
}

static void settle_here(struct cpu *cpu)
{
    if (counters_of[cpu->index]->running)
        tally_settle(counters_of[cpu->index]);
}

const u64 *counters_read(const struct thread *thread)
{
    if (thread == this_thread())
        settle_here(this_cpu());
    return thread->counters->tally;
}

static void send_here(struct cpu *cpu)
{
    settle_here(cpu);
    tally_send_cpu(counters_of[cpu->index]);
}

void counters_send_tallies(void)
{
    cpus_call_in_turn(send_here);
    if (counter_plan.setup.thread_tallies) {
        list_for_each(struct thread_counters, thread, &living_threads, link)
            tally_send_thread(thread);
    }
}

/* It first opens under the kernel lock, which the intervals' timer needs. */
static void gate(struct cpu *cpu, bool open)
{
    if (open)
        intervals_begin();
    follow_gate(cpu);
}

static const struct failure *thread_begins(struct thread *thread)
{
    thread->counters = heap_alloc(sizeof(*thread->counters));
    if (!thread->counters)
        return refuse_for_memory("a thread's counts");
    thread->counters->id = thread->id;
    list_append(&living_threads, &thread->counters->link);
    return NULL;
}

static void retire(struct thread_counters *thread)
{
    if (counter_plan.setup.thread_tallies)
        tally_send_thread(thread);
    list_remove(&thread->link);
    heap_free(thread);
}

static void thread_arrives(struct cpu *cpu, struct thread *thread)
{
    struct cpu_counters *own = counters_of[cpu->index];

    intervals_wake();
    settle_here(cpu); /* the idle time of a whole CPU is no thread's */
    own->thread = thread->counters;
    if (!counter_plan.setup.whole_cpus) {
        samplers_load(own, own->thread);
        followers_load(own, own->thread);
        tally_load(own, own->thread);
    }
    follow_gate(cpu);
    if (own->thread->last_cpu && own->thread->last_cpu != cpu)
        tally_note(own, TALLY_MIGRATIONS);
    own->thread->last_cpu = cpu;
}

static void thread_leaves(struct cpu *cpu, struct thread *thread)
{
    struct cpu_counters *own = counters_of[cpu->index];

    if (!own->thread)
        return;
    if (thread->state != THREAD_DEAD && !run_has_ended())
        tally_note(own, TALLY_SWITCHES);
    if (!counter_plan.setup.whole_cpus) {
        run_if(own, false);
        samplers_save(own, own->thread);
        followers_save(own, own->thread);
    } else if (own->running) {
        tally_settle(own);
    }
    if (thread->state == THREAD_DEAD)
        retire(own->thread);
    own->thread = NULL;
    follow_gate(cpu); /* a whole CPU goes on, if a probe had stopped it */
}

static void cpu_stop(struct cpu *cpu)
{
    struct cpu_counters *own = counters_of[cpu->index];

    intervals_stop();
    if (own->health == COUNTERS_ABSENT)
        return;
    write_cr4(read_cr4() & ~CR4_USER_RDPMC);
    pmi_mask();
    pmc_clear(&own->bank);
    precise_close(own);
}

/* A hold shuts the gate and opens it again, which settles the tally. */
static bool drain(void)
{
    if (reading_interval && clock_now() >= next_reading && !run_has_ended()) {
        next_reading = clock_now() + reading_interval;
        for_each_program_cpu(cpu)
            capture_ask_hold(cpu);
    }
    return false;
}

static void finish(void)
{
    list_for_each(struct thread_counters, thread, &living_threads, link)
        retire(thread);
    for_each_program_cpu(cpu) {
        if (counter_plan.setup.cpu_tallies)
            tally_send_cpu(counters_of[cpu->index]);
    }
    intervals_finish();
}

static void release(void)
{
    plan_release();
    for_each_program_cpu(cpu)
        pages_free(counters_of[cpu->index], sizeof(struct cpu_counters));
}

const struct facility counters_facility = {
    .first_message = MSG_FIRST_COUNTERS,
    .configure = plan_configure,
    .prepare = prepare,
    .cpu_start = cpu_start,
    .thread_begins = thread_begins,
    .thread_arrives = thread_arrives,
    .thread_leaves = thread_leaves,
    .cpu_stop = cpu_stop,
    .gate = gate,
    .drain = drain,
    .finish = finish,
    .release = release,
};
