#include "core/capture/pt/pt.h"

#include "core/base/outcome.h"
#include "core/capture/capture.h"
#include "core/capture/pmi.h"
#include "core/capture/probes/probes.h"
#include "core/capture/pt/filters.h"
#include "core/capture/pt/tracer.h"
#include "core/link/outbox.h"
#include "core/memory/heap.h"
#include "core/sched/lock.h"

static struct {
    bool is_requested;
    struct pt_request_message request;
    struct pt_setup_message setup;
    struct pt_settings first_settings;
    struct pt_subject idle[MAX_CPUS]; /* with each CPU's buffer, unless threads have their own */
    bool may_send;                    /* always, unless the buffers are circular */
    u64 snapshot_count;
} pt JOB_STATE;

/* Under the kernel lock once the run has begun. */
static bool configure(const struct frame *frame)
{
    struct pt_filter_message filter;

    if (frame->type == pt_request_layout.type && !pt.is_requested) {
        pt.is_requested = message_decode(&pt_request_layout, frame, &pt.request);
        return pt.is_requested;
    }
    if (!message_decode(&pt_filter_layout, frame, &filter))
        return false;
    pt_filters_add(&filter, pt_orders.settings ? NULL : &pt.request.control);
    return true;
}

static bool settle_terms(void)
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
    };
    for_each_program_cpu(cpu) {
        caps = pt_caps_of(&cpu->cpuid);
        if (!pt_accepts(&caps, pt.setup.control, &refusal))
            return run_refuse("--pt: %s", refusal.text);
    }
    if (request->mode >= PT_MODE_COUNT)
        return run_refuse("--pt: this kernel does not know that `mode`; make the image again");
    return pt_accepts_buffer(request->size, request->regions, &refusal) ||
           run_refuse("--pt: %s", refusal.text);
}

static bool refuse_for_memory(void)
{
    return run_refuse("there is no memory for a PT buffer of %lu KiB for each %s; lower `size` "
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

static bool prepare(void)
{
    if (!pt.is_requested || !settle_terms())
        return false;
    if (!pt_slices_begin())
        return refuse_for_memory();
    pt.first_settings = (struct pt_settings){.control = pt.setup.control, .cr3 = read_cr3()};
    pt_filters_begin(&pt.first_settings);
    pt_orders.settings = &pt.first_settings;
    pt.may_send = pt.setup.mode != PT_MODE_CIRCULAR;
    pt.setup.nominal_ratio = pt_nominal_ratio();
    outbox_describe(&pt_setup_layout, &pt.setup);
    probes_listen(PROBE_SNAPSHOT, snapshot_at_probe);
    return true;
}

/* An idle CPU has something to trace only in ring 0. */
static struct pt_subject *idle_subject(const struct cpu *cpu)
{
    return !pt.setup.per_thread && pt.setup.control & RTIT_CTL_OS ? &pt.idle[cpu->index] : NULL;
}

static void cpu_start(struct cpu *cpu)
{
    pt_reset();
    if (!pmi_attach_trace(cpu, pt_tracer_interrupt)) {
        run_refuse("--pt needs the counters' interrupt, which this machine hides; give the guest "
                   "a PMU, or try --machine intel");
    } else if (!pt.setup.per_thread &&
               !(pt.idle[cpu->index].buffer = pt_buffer_create(&pt.setup, cpu))) {
        refuse_for_memory();
    } else {
        pt_tracer_switch(cpu, idle_subject(cpu));
    }
}

static struct pt_subject *new_subject(const struct cpu *cpu, const struct thread *thread)
{
    struct pt_subject *subject = heap_alloc(sizeof(*subject));

    if (!subject ||
        (pt.setup.per_thread && !(subject->buffer = pt_buffer_create(&pt.setup, cpu)))) {
        refuse_for_memory();
        return NULL;
    }
    subject->thread = thread->id;
    return subject;
}

static void thread_arrives(struct cpu *cpu, struct thread *thread)
{
    if (!thread->pt)
        thread->pt = new_subject(cpu, thread);
    if (thread->pt && !pt.setup.per_thread)
        thread->pt->buffer = pt.idle[cpu->index].buffer;
    pt_tracer_switch(cpu, thread->pt);
}

static void thread_leaves(struct cpu *cpu, struct thread *thread)
{
    pt_tracer_switch(cpu, idle_subject(cpu));
    if (thread->state != THREAD_DEAD || !thread->pt)
        return;
    if (pt.setup.per_thread)
        pt_buffer_retire(thread->pt->buffer);
    heap_free(thread->pt);
    thread->pt = NULL;
}

/* Every CPU begins a new slice, so that each slice has one image of the code. */
static void code_changed(u64 start, u64 end)
{
    publish(pt_orders.settings, pt_filters_update(pt_orders.settings, start, end));
    refresh_all_cpus();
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
    if (pt_slices_send())
        return true;
    if (pt.setup.mode == PT_MODE_CIRCULAR && pt_slices_are_sent()) {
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

const struct facility pt_facility = {
    .configure = configure,
    .prepare = prepare,
    .cpu_start = cpu_start,
    .thread_arrives = thread_arrives,
    .thread_leaves = thread_leaves,
    .code_changed = code_changed,
    .cpu_stop = cpu_stop,
    .gate = gate,
    .must_hold = pt_tracer_must_hold,
    .drain = drain,
    .dump = dump,
    .finish = finish,
};
