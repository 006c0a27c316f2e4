#include "core/run/run.h"

#include "core/base/clock.h"
#include "core/base/job.h"
#include "core/base/outcome.h"
#include "core/capture/capture.h"
#include "core/capture/counters/self_test.h"
#include "core/capture/sample_stream.h"
#include "core/link/link.h"
#include "core/link/notes.h"
#include "core/link/outbox.h"
#include "core/link/own_symbols.h"
#include "core/linux/program.h"
#include "core/memory/heap.h"
#include "core/memory/kernel_map.h"
#include "core/memory/pages.h"
#include "core/run/baked_jobs.h"
#include "core/run/ending.h"
#include "core/run/intake.h"
#include "core/run/returned_files.h"
#include "core/run/service.h"
#include "core/run/status.h"
#include "core/run/traps.h"
#include "core/sched/lock.h"
#include "core/sched/scheduler.h"
#include "core/space/tlb.h"
#include "drivers/acpi.h"
#include "drivers/lapic.h"
#include "drivers/power.h"

#define ONE_WAY_COPIES 3

/* What the last job had not freed: 0, unless the kernel has a leak. */
static u64 swept_memory;

static bool threads_are_gone(void)
{
    kernel_lock();
    bool are_gone = sched_has_wound_down();
    kernel_unlock();
    return are_gone;
}

static void wind_down(void)
{
    kernel_lock();
    outbox_close();
    program_wind_down();
    kernel_unlock();
    while (!threads_are_gone()) {
        if (service_cpu->runs_program)
            sched_run_threads();
        service_keep_link();
    }
}

static void forget_job(struct intake *intake)
{
    wind_down();
    kernel_lock();
    cpus_call_in_turn(tlb_unload);
    program_release();
    capture_release();
    intake_free(intake);
    cpus_release();
    heap_trim();
    swept_memory = pages_end_job();
    kernel_unlock();
}

static void receive_job_from_host(struct intake *intake)
{
    struct frame frame;

    while (!intake->is_whole) {
        service_await_frame(&frame);
        if (frame.type == MSG_JOB && intake->has_begun)
            forget_job(intake); /* its host went away halfway */
        run_end_if(intake_accept(intake, &frame));
    }
}

static void describe_run(const struct string_block *arguments, u64 free_memory)
{
    struct run_message run = {
        .tsc_hz = clock_hz(),
        .start_time = clock_now(),
        .wall_time = clock_ns() + clock_wall_offset(),
        .cpu_count = program_cpu_count,
        .has_service_cpu = !service_cpu->runs_program,
        .node_count = acpi_machine.node_count,
        .memory_size = pages_total_bytes(),
        .free_memory = free_memory,
        .x2apic = lapic_is_x2apic(),
        .call_graph = job.call_graph,
        .user_stacks_only = job.user_stacks_only,
        .lossless = job.lossless,
        .seed = job.seed,
        .kernel_build_id = own_build_id(),
        .command = {(const u8 *)arguments->data, MIN(arguments->size, COMMAND_LIMIT)},
        .directory = job.directory,
        .swept_memory = swept_memory,
        .sends_jit_data = true,
        .deterministic = job.deterministic,
        .clear_environment = job.clear_environment,
    };

    outbox_describe(&run_layout, &run);
    for_each_program_cpu(cpu) {
        struct bytes cpuid = {(const u8 *)cpu->cpuid.leaves,
                              cpu->cpuid.count * sizeof(struct cpuid_leaf)};

        outbox_describe(&cpu_layout,
                        &(struct cpu_message){cpu->index, cpu->apic_id, cpu->node, cpuid});
    }
    status_describe_machine();
    counters_describe_presence();
    if (!clock_reference())
        run_warn("no timer of known rate works on this machine, so all times are guesses");
}

static const struct failure *start_program(const struct intake *intake)
{
    static const struct run_calls calls = {
        .program_begins = service_program_begins,
        .enter_program = traps_enter_program,
        .pause = traps_pause,
    };
    const struct failure *failure = capture_start();

    if (failure)
        return failure;
    traps_choose_handlers();
    if (job.program.size)
        return program_start(&intake->arguments, &intake->environment, &calls);
    run_end(&(struct exit_message){.cause = CAUSE_EXITED}); /* it was to describe the machine */
    return NULL;
}

static void start_run(const struct intake *intake, const struct job_label_message *label,
                      u64 free_memory)
{
    if (job.wall_time)
        clock_set_wall_time(job.wall_time);
    status_show_start();
    service_begin_run();

    kernel_lock();
    if (label->number)
        outbox_describe(&job_label_layout, label);
    if (!run_has_ended())
        run_end_if(cpus_assign(job.cpu_count, job.cpu_list));
    describe_run(&intake->arguments, free_memory);
    kernel_unlock();
    service_send_all();

    kernel_lock();
    if (!run_has_ended())
        run_end_if(start_program(intake));
    kernel_unlock();
}

static bool program_is_running(void)
{
    if (!run_has_ended())
        return true;
    for_each_program_cpu(cpu) {
        if (observe(cpu->thread))
            return true;
    }
    return false;
}

/* NMIs that came between two runs are counted in the second. */
static void report_disturbances(void)
{
    u64 interrupts = 0, unclaimed_nmis = 0, page_faults = 0, busy_time = 0;

    for_each_program_cpu(cpu) {
        interrupts += cpu->interrupts;
        page_faults += cpu->page_faults;
        busy_time += sched_cpu_time(cpu);
        unclaimed_nmis += __atomic_exchange_n(&cpu->unclaimed_nmis, 0, __ATOMIC_RELAXED);
    }
    run_report_statistic("interrupts", interrupts);
    run_report_statistic("nmis_unclaimed", unclaimed_nmis);
    run_report_statistic("context_switches", sched_switch_count());
    run_report_statistic("page_faults", page_faults);
    if (job.deterministic) /* the scheduler has counted instructions, not time */
        return;
    run_report_statistic("busy_time_ns", clock_to_ns(busy_time));
    run_report_statistic("queued_time_ns", clock_to_ns(sched_queued_time()));
}

/* A stick that is full has still kept room for the repeats of the totals. */
static void make_room_for_ending(void)
{
    service_flush_link();

    const char *loss = link_begin_ending();
    if (loss)
        run_warn("%s", loss);
}

static void finish_run(void)
{
    kernel_lock();
    report_disturbances();
    capture_stop();
    program_report();
    kernel_unlock();

    status_show_end(run_exit());
    service_send_all();
    capture_finish();
    sample_stream_report_totals(true);
    outbox_describe(&exit_layout, run_exit());
    returned_files_send();
    if (link_keeps_runs())
        make_room_for_ending();

    struct end_message end = {clock_now()};
    int copies = link_is_two_way() ? 1 : ONE_WAY_COPIES;

    for (int i = 1; i < copies; i++)
        outbox_repeat_all();
    for (int i = 0; i < copies; i++)
        outbox_send(&end_layout, &end);
    service_send_all();
    if (link_keeps_runs() || job.after == AFTER_REBOOT || job.after == AFTER_POWER_OFF)
        service_flush_link();
}

/* The next run takes its place in the link's queue. */
static void see_run_delivered(void)
{
    while (!link_is_flushed() || link_awaits_host())
        service_work_or_halt(TIME_NEVER);
}

static void leave_as_asked(enum after_job after)
{
    const struct acpi_address *reset = &acpi_machine.reset;

    if (after == AFTER_REBOOT)
        power_reset(reset->space == ACPI_SPACE_MEMORY
                        ? kernel_map_physical(reset->address, 1, CACHE_NONE)
                        : NULL);
    if (after == AFTER_POWER_OFF)
        power_off();
    if (after == AFTER_WAIT)
        return;

    /* Halted, it still answers a host that asks for the trace again. */
    for (struct frame ignored;;)
        service_await_frame(&ignored);
}

void run_jobs(struct bytes baked)
{
    struct baked_jobs jobs = {.rest = baked};

    status_show_machine();
    service_open();
    for (;;) {
        u64 free_memory = pages_free_bytes();
        struct intake intake = {0};

        run_end_if(baked_jobs_take(&jobs, &intake));
        if (!intake.has_begun)
            receive_job_from_host(&intake);
        start_run(&intake, &jobs.label, free_memory);
        while (program_is_running())
            service_work_or_halt(service_cpu->runs_program ? sched_run_threads() : TIME_NEVER);
        finish_run();
        if (label_promises_more(&jobs.label))
            see_run_delivered();

        enum after_job after = (enum after_job)job.after;
        forget_job(&intake);
        link_store_run(after != AFTER_WAIT);
        leave_as_asked(after);
    }
}
