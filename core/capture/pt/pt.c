/* Intel PT: see docs/intel-pt.md. */

#include "core/base/outcome.h"
#include "core/capture/capture.h"
#include "core/capture/facility.h"
#include "core/capture/pmi.h"
#include "core/capture/probes/probes.h"
#include "core/capture/pt/filters.h"
#include "core/capture/pt/tracer.h"
#include "core/link/notes.h"
#include "core/link/outbox.h"
#include "core/memory/heap.h"
#include "core/sched/lock.h"
#include "core/space/tlb.h"

static struct {
    bool is_requested;
    struct pt_request_message request;
    struct pt_setup_message setup;
    struct pt_settings first_settings;
    struct pt_subject idle[MAX_CPUS];   /* with each CPU's buffer, unless threads have their own */
    bool may_send;                      /* always, unless the buffers are circular */
    u64 snapshot_count, snapshots_sent; /* asked for by probes; and for any reason */
} pt JOB_STATE;

/* Under the kernel lock once the run has begun. */
static const struct failure *configure(const struct frame *frame)
{
    struct pt_filter_message filter;

    if (message_decode(&pt_filter_layout, frame, &filter))
        return pt_filters_add(&filter, pt_orders.settings ? NULL : &pt.request.control);
    if (pt.is_requested || !message_decode(&pt_request_layout, frame, &pt.request))
        return facility_refuse_message(frame);
    pt.is_requested = true;
    return NULL;
}

static const struct failure *settle_terms(void)
{
    const struct pt_request_message *request = &pt.request;
    struct pt_caps caps = pt_caps_of(&program_cpus[0]->cpuid);
    struct pt_refusal refusal;

    pt.setup = (struct pt_setup_message){
        .control = pt_with_defaults(&caps, request->control, request->stated | RTIT_CTL_ADDR_CFGS),
        .mode = request->mode,
        .per_thread = request->per_thread,
        .size = request->size,
        .regions = request->regions,
        .keeps_counts = request->keeps_counts,
    };
    for_each_program_cpu(cpu) {
        caps = pt_caps_of(&cpu->cpuid);
        if (!pt_accepts(&caps, pt.setup.control, &refusal))
            return refuse("--pt: %s", refusal.text);
    }
    if (request->mode >= PT_MODE_COUNT)
        return refuse("--pt: this kernel does not know that `mode`; make the image again");
    if (!pt_accepts_buffer(request->size, request->regions, &refusal))
        return refuse("--pt: %s", refusal.text);
    return NULL;
}

static const struct failure *refuse_buffer(void)
{
    return refuse("there is no memory for a PT buffer of %lu KiB for each %s; lower `size` "
                  "in --pt, or raise --memory",
                  pt.setup.size / KIB, pt.setup.per_thread ? "thread" : "CPU");
}

static void refresh_all_cpus(void)
{
    struct cpu_set all = {0};

    for_each_program_cpu(cpu)
        cpu_set_add(&all, cpu->index);
    cpus_call(&all, pt_tracer_refresh);
}

/* Stops every CPU's tracing, and holds the program until drain() has sent the buffers. */
static void take_snapshot(void)
{
    if (pt.setup.mode == PT_MODE_CIRCULAR && !pt_orders.is_frozen) {
        publish(pt_orders.is_frozen, true);
        refresh_all_cpus();
        publish(pt.may_send, true);
    }
}

static void snapshot_at_probe(struct cpu *cpu, const struct trap_frame *frame)
{
    (void)frame;
    if (cpu->capture->gate_open) {
        pt.snapshot_count++;
        take_snapshot();
    }
}

static void dump(void)
{
    kernel_lock();
    take_snapshot();
    kernel_unlock();
}

static const struct failure *prepare(bool *is_used)
{
    const struct failure *failure = pt.is_requested ? settle_terms() : NULL;

    *is_used = pt.is_requested;
    if (failure || !pt.is_requested)
        return failure;
    if (!pt_slices_begin())
        return refuse_buffer();
    pt.first_settings = (struct pt_settings){.control = pt.setup.control};
    pt_filters_begin(&pt.first_settings);
    pt_orders.settings = &pt.first_settings;
    pt.may_send = pt.setup.mode != PT_MODE_CIRCULAR;
    pt.setup.nominal_ratio = pt_nominal_ratio();
    outbox_describe(&pt_setup_layout, &pt.setup);
    probes_listen(PROBE_SNAPSHOT, snapshot_at_probe);
    probes_listen(PROBE_SLOW_RETURN, snapshot_at_probe);
    return NULL;
}

/* An idle CPU has something to trace only in ring 0. */
static struct pt_subject *idle_subject(const struct cpu *cpu)
{
    return !pt.setup.per_thread && pt.setup.control & RTIT_CTL_OS ? &pt.idle[cpu->index] : NULL;
}

static const struct failure *cpu_start(struct cpu *cpu)
{
    pt_reset();
    if (!pmi_attach_trace(cpu, pt_tracer_interrupt))
        return refuse(
            "--pt needs the counters' interrupt, which this machine hides; give the guest "
            "a PMU, or try --machine intel");
    if (pt.setup.per_thread)
        return NULL;
    pt.idle[cpu->index].buffer = pt_buffer_create(&pt.setup, cpu);
    if (!pt.idle[cpu->index].buffer)
        return refuse_buffer();
    pt_tracer_switch(cpu, idle_subject(cpu));
    return NULL;
}

static const struct failure *thread_begins(struct thread *thread)
{
    struct pt_subject *subject = heap_alloc(sizeof(*subject));

    if (subject && pt.setup.per_thread)
        subject->buffer = pt_buffer_create(&pt.setup, this_thread() ? this_cpu() : program_cpus[0]);
    if (!subject || (pt.setup.per_thread && !subject->buffer)) {
        heap_free(subject);
        return refuse_buffer();
    }
    subject->thread = thread->id;
    thread->pt = subject;
    return NULL;
}

static void thread_arrives(struct cpu *cpu, struct thread *thread)
{
    if (!pt.setup.per_thread)
        thread->pt->buffer = pt.idle[cpu->index].buffer;
    pt_tracer_switch(cpu, thread->pt);
}

static void thread_leaves(struct cpu *cpu, struct thread *thread)
{
    (void)thread;
    pt_tracer_switch(cpu, idle_subject(cpu));
}

static void thread_ends(struct thread *thread)
{
    if (thread->pt && pt.setup.per_thread)
        pt_buffer_retire(thread->pt->buffer);
    heap_free(thread->pt);
    thread->pt = NULL;
}

static const struct failure *space_forked(struct space *copy, const struct space *original)
{
    copy->pt_settings = original->pt_settings;
    return NULL;
}

static void space_changed(struct cpu *cpu, struct thread *thread)
{
    (void)thread;
    pt_tracer_refresh(cpu);
}

/* Its CPUs begin a new slice, so that each slice has one image of the code. */
static const struct failure *code_changed(struct space *space, u64 start, u64 end)
{
    const struct pt_settings *settings =
        pt_filters_update(space, pt_settings_of(space), start, end);

    if (!settings)
        return refuse_for_memory("a --filter that has moved");
    publish(space->pt_settings, settings);
    space_call(space, pt_tracer_refresh);
    return NULL;
}

static void gate(struct cpu *cpu, bool open)
{
    if (!open && !cpu->capture->holding)
        pt_tracer_note_pause();
    pt_tracer_refresh(cpu);
}

/* Whoever asks for snapshots wants those moments, and the end only if it was a bad one. */
static bool wants_the_end(void)
{
    return !pt.snapshot_count || run_exit()->cause != CAUSE_EXITED;
}

static void cpu_stop(struct cpu *cpu)
{
    pt_tracer_switch(cpu, NULL);
    pmi_detach_trace(cpu);
    if (wants_the_end())
        pt.may_send = true;
}

static bool drain(void)
{
    if (!observe(pt.may_send))
        return false;
    if (pt_slices_send(pt.setup.mode == PT_MODE_CIRCULAR ? pt.snapshots_sent + 1 : 0))
        return true;
    if (pt.setup.mode == PT_MODE_CIRCULAR && pt_slices_are_sent()) {
        pt.snapshots_sent++;
        publish(pt.may_send, false);
        publish(pt_orders.is_frozen, false);
    }
    return false;
}

static void finish(void)
{
    if (pt_tracer_error_count())
        run_warn("the processor reported an error in PT's output and stopped tracing; run "
                 "`baretrace self-test` on this machine");
    if (pt.snapshot_count)
        run_report_statistic("pt_snapshots", pt.snapshot_count);
}

static void release(void)
{
    pt_slices_release();
    pt_buffers_release();
    pt_filters_release();
}

const struct facility pt_facility = {
    .first_message = MSG_FIRST_PT,
    .configure = configure,
    .prepare = prepare,
    .cpu_start = cpu_start,
    .thread_begins = thread_begins,
    .thread_arrives = thread_arrives,
    .thread_leaves = thread_leaves,
    .thread_ends = thread_ends,
    .space_forked = space_forked,
    .code_changed = code_changed,
    .space_changed = space_changed,
    .cpu_stop = cpu_stop,
    .gate = gate,
    .must_hold = pt_tracer_must_hold,
    .drain = drain,
    .dump = dump,
    .finish = finish,
    .release = release,
};
