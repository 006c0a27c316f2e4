/* AMD IBS: samples of ops and of instruction fetches, with their raw registers. */

#include "drivers/ibs.h"
#include "arch/instructions.h"
#include "core/base/clock.h"
#include "core/base/job.h"
#include "core/capture/capture.h"
#include "core/capture/counters/precision.h"
#include "core/capture/facility.h"
#include "core/link/notes.h"
#include "core/link/outbox.h"
#include "core/memory/pages.h"
#include "drivers/acpi.h"
#include "lib/format.h"
#include "lib/ibs/decode.h"
#include "lib/string.h"
#include "lib/wire/ibs.h"

/* A period is drawn from within this share of the one asked for, so that it beats with no loop. */
#define JITTER_SHARE 8
#define MAX_BACK_OFF 12

struct ibs_cpu {
    struct ibs_caps caps;
    bool routed, running;
    u64 means[IBS_SAMPLER_COUNT];   /* about which the periods are drawn */
    u64 periods[IBS_SAMPLER_COUNT]; /* what the next samples stand for */
    struct pace pace;               /* of the ops */
    u64 origin,
        rested_at; /* the time now, less `origin`, is how long the program has been sampled */
    bool is_busy;
    u64 random;
    u64 last_rip, last_rsp;              /* what the last NMI interrupted */
    unsigned back_off;                   /* periods are doubled this many times */
    bool may_be_late[IBS_SAMPLER_COUNT]; /* its NMI may come with nothing to read */
    u64 late_nmis;
};

static struct {
    struct ibs_message asked;
    const struct counter_request_message *precise; /* what the op sampler stands in for, or NULL */
    u8 events[IBS_SAMPLER_COUNT];
    struct ibs_cpu *cpus[MAX_CPUS];
} ibs JOB_STATE;

static u64 period_asked(enum ibs_sampler sampler)
{
    return sampler == IBS_OP ? ibs.asked.op_period : ibs.asked.fetch_period;
}

#define for_each_sampler(name)                                                                     \
    for (enum ibs_sampler name = 0; (name) < IBS_SAMPLER_COUNT; (name)++)                          \
        if (period_asked(name))

static u64 longest_period(const struct ibs_caps *caps, enum ibs_sampler sampler)
{
    return sampler == IBS_OP ? ibs_max_op_period(caps) : IBS_MAX_PERIOD;
}

static u64 next_random(struct ibs_cpu *own)
{
    own->random = own->random * 6364136223846793005 + 1442695040888963407;
    return own->random >> 32;
}

static u64 next_period(struct ibs_cpu *own, enum ibs_sampler sampler)
{
    u64 longest = longest_period(&own->caps, sampler);
    u64 mean = MIN(own->means[sampler] << own->back_off, longest);
    u64 room = MIN(mean - IBS_MIN_PERIOD, longest - mean);
    u64 steps = ibs.asked.fixed_period ? 0 : MIN(mean / JITTER_SHARE, room) / IBS_PERIOD_STEP;

    return mean + (next_random(own) % (2 * steps + 1) - steps) * IBS_PERIOD_STEP;
}

/* A whole period each time the gate opens would miss every region that is shorter than one. */
static u64 first_period(struct ibs_cpu *own, enum ibs_sampler sampler)
{
    u64 period = own->means[sampler];
    u64 part = align_down(next_random(own) % period, IBS_PERIOD_STEP);

    return ibs.asked.fixed_period ? period : MAX(part, IBS_MIN_PERIOD);
}

static void arm(struct ibs_cpu *own, enum ibs_sampler sampler, u64 period, u64 last_control)
{
    struct ibs_arming arming = {
        .period = period,
        .counts_ops = ibs.asked.counting == IBS_COUNT_OPS,
        .l3_misses_only = ibs.asked.l3_misses_only,
        .randomise = !ibs.asked.fixed_period,
    };

    ibs_arm(&own->caps, sampler, arming, last_control);
}

/* The ring is that of the sampled instruction, which the NMI comes well after. */
static bool is_in_kernel(const u64 *values)
{
    _Static_assert((int)IBS_OP_RIP == (int)IBS_FETCH_LINEAR, "one place for both samplers");
    return values[IBS_OP_RIP] >= KERNEL_HALF_START;
}

static bool is_wanted(const struct ibs_cpu *own, enum ibs_sampler sampler, const u64 *values)
{
    const struct ibs_message *asked = &ibs.asked;

    if (sampler == IBS_FETCH)
        return !(asked->user_only && is_in_kernel(values)) &&
               !ibs_decode_fetch(&own->caps, values).is_void;
    if (!asked->user_only && !asked->accesses_only && !asked->sources)
        return true;

    struct sampled_op op = ibs_decode_op(&own->caps, values, IBS_OP_BASIC_COUNT);
    return (!asked->user_only || (op.has_rip && !is_in_kernel(values))) &&
           (!asked->accesses_only || (op.has_linear && op.has_physical)) &&
           (!asked->sources || asked->sources & BIT(op.source));
}

/* A period shorter than the way out of the handler would sample that way out for ever. */
static void adjust_back_off(struct ibs_cpu *own, const struct trap_frame *frame, bool in_kernel)
{
    bool is_stuck = in_kernel && frame->rip == own->last_rip && frame->rsp == own->last_rsp;

    own->back_off = is_stuck ? MIN(own->back_off + 1, MAX_BACK_OFF) : 0;
    own->last_rip = frame->rip;
    own->last_rsp = frame->rsp;
}

static bool claim_late_nmi(struct ibs_cpu *own)
{
    for_each_sampler(sampler) {
        if (own->may_be_late[sampler]) {
            own->may_be_late[sampler] = false;
            own->late_nmis++;
            return true;
        }
    }
    return false;
}

/* Both samplers are armed last, whatever became of their samples. */
static bool serve_nmi(struct cpu *cpu, const struct trap_frame *frame)
{
    struct ibs_cpu *own = ibs.cpus[cpu->index];
    u64 controls[IBS_SAMPLER_COUNT] = {0}, values[IBS_MAX_VALUES];
    bool in_kernel = false;

    for_each_sampler(sampler) {
        size_t count = observe(own->running) ? ibs_read(&own->caps, sampler, values) : 0;

        if (!count)
            continue;
        controls[sampler] = values[0];
        in_kernel |= is_in_kernel(values);
        if (is_wanted(own, sampler, values))
            recorder_sample_values(cpu->capture->in_nmi, frame, ibs.events[sampler],
                                   own->periods[sampler], values, count);
        else
            recorder_filter(cpu->capture->in_nmi, ibs.events[sampler]);
    }
    if (!controls[IBS_OP] && !controls[IBS_FETCH])
        return claim_late_nmi(own);

    adjust_back_off(own, frame, in_kernel);
    if (controls[IBS_OP] && pace_is_due(&own->pace))
        own->means[IBS_OP] =
            align_down(pace_review(&own->pace, own->means[IBS_OP], clock_now() - own->origin),
                       IBS_PERIOD_STEP);
    for_each_sampler(sampler) {
        if (controls[sampler]) {
            own->periods[sampler] = next_period(own, sampler);
            arm(own, sampler, own->periods[sampler], controls[sampler]);
        }
    }
    return true;
}

static void stop(struct cpu *cpu, struct ibs_cpu *own)
{
    /* Even a sampler that looks idle can fire between the look and the stop. */
    for_each_sampler(sampler)
        own->may_be_late[sampler] = true;
    /* From here the handler leaves the registers and the tallies to us. */
    publish(own->running, false);
    compiler_barrier();
    for_each_sampler(sampler) {
        if (ibs_stop(&own->caps, sampler))
            recorder_filter(cpu->capture->in_nmi, ibs.events[sampler]);
    }
}

/* A frequency is of the time in which there is something to sample. */
static void note_whether_busy(const struct cpu *cpu, bool is_busy)
{
    struct ibs_cpu *own = ibs.cpus[cpu->index];

    if (is_busy && !own->is_busy)
        own->origin += clock_now() - own->rested_at;
    else if (!is_busy && own->is_busy)
        own->rested_at = clock_now();
    own->is_busy = is_busy;
}

static void thread_arrives(struct cpu *cpu, struct thread *thread)
{
    (void)thread;
    note_whether_busy(cpu, cpu->capture->gate_open);
}

static void thread_leaves(struct cpu *cpu, struct thread *thread)
{
    (void)thread;
    note_whether_busy(cpu, false);
}

static void gate(struct cpu *cpu, bool open)
{
    struct ibs_cpu *own = ibs.cpus[cpu->index];

    note_whether_busy(cpu, open && cpu->thread);
    if (!open) {
        stop(cpu, own);
        return;
    }
    publish(own->running, true);
    for_each_sampler(sampler) {
        own->periods[sampler] = own->means[sampler];
        arm(own, sampler, first_period(own, sampler), 0);
    }
}

static const struct failure *configure(const struct frame *frame)
{
    struct ibs_message asked;

    if (!message_decode(&ibs_layout, frame, &asked))
        return facility_refuse_message(frame);
    ibs.asked = asked;
    return NULL;
}

/* What the user wrote. */
static const char *asker(void)
{
    if (!ibs.precise)
        return "--ibs";
    return ibs.asked.accesses_only ? "--mem" : (const char *)ibs.precise->name.data;
}

static const struct failure *check_sampler(const struct ibs_caps *caps, enum ibs_sampler sampler)
{
    const char *name = sampler == IBS_OP ? "op" : "fetch";
    u64 period = period_asked(sampler), longest = longest_period(caps, sampler);

    if (!(sampler == IBS_OP ? caps->op : caps->fetch))
        return refuse("--ibs=%s: this processor's IBS lacks that sampler", name);
    if (period < IBS_MIN_PERIOD || period > longest || period % IBS_PERIOD_STEP)
        return refuse("%s%s%lu: this processor's %s sampler takes multiples of %d "
                      "from %d to %lu",
                      asker(), ibs.precise ? " with a period of " : "=period=", period, name,
                      IBS_PERIOD_STEP, IBS_MIN_PERIOD, longest);
    return NULL;
}

static const struct failure *check_cpu(const struct cpu *cpu, const struct ibs_caps *caps)
{
    if (caps->presence == IBS_ABSENT && ibs.precise)
        return refuse("%s: this machine has neither PEBS nor IBS; use --machine intel or amd",
                      asker());
    if (caps->presence != IBS_PRESENT)
        return refuse("%s: %s", asker(), ibs_why_absent(&cpu->cpuid));
    if (ibs.asked.counting == IBS_COUNT_OPS && !caps->counts_ops)
        return ibs.precise
                   ? refuse("%s: this processor's IBS counts only cycles; use cycles:p", asker())
                   : refuse("--ibs=count=ops: this processor counts only cycles; leave it out");
    if (ibs.asked.l3_misses_only && !caps->zen4)
        return refuse("--ibs=l3miss needs Zen 4 or later; filter with src=remote+dram instead");

    const struct failure *failure = NULL;
    for_each_sampler(sampler)
        failure = failure ?: check_sampler(caps, sampler);
    return failure;
}

static const struct failure *equip(const struct cpu *cpu)
{
    struct ibs_cpu *own = pages_alloc(sizeof(*own), PAGES_FOR_PROGRAM, cpu->node);

    if (!own)
        return refuse_for_memory("IBS");
    ibs.cpus[cpu->index] = own;
    own->caps = ibs_caps_of(&cpu->cpuid);
    own->random = job.seed + cpu->index;
    own->pace = pace_for(ibs.precise ? ibs.precise->frequency : 0, ibs.asked.op_period,
                         ibs_max_op_period(&own->caps));
    for_each_sampler(sampler)
        own->means[sampler] = period_asked(sampler);
    if (ibs.asked.counting == IBS_COUNT_AUTO)
        ibs.asked.counting = own->caps.counts_ops ? IBS_COUNT_OPS : IBS_COUNT_CYCLES;
    return check_cpu(cpu, &own->caps);
}

static void add_event(enum ibs_sampler sampler)
{
    bool is_op = sampler == IBS_OP, counts_ops = is_op && ibs.asked.counting == IBS_COUNT_OPS;
    bool l3_only = ibs.asked.l3_misses_only;
    char name[48];

    format_text(name, sizeof(name), "%s/%s%s%s/", is_op ? "ibs_op" : "ibs_fetch",
                counts_ops ? "cnt_ctl=1" : "", counts_ops && l3_only ? "," : "",
                l3_only ? "l3missonly=1" : "");

    struct event_message event = {
        .kind = is_op ? EVENT_IBS_OP : EVENT_IBS_FETCH,
        .period = period_asked(sampler),
        .name = bytes_of_text(name),
        .source = bytes_of_text("IBS NMI"),
    };

    if (is_op && ibs.precise && !ibs.asked.accesses_only) {
        event.name = ibs.precise->name;
        event.frequency = ibs.precise->frequency;
        event.period = event.frequency ? 0 : event.period;
        event.precision = PRECISION_EXACT;
    }
    ibs.events[sampler] = capture_add_event(&event);
}

static void describe_nodes(void)
{
    for (size_t i = 0; i < acpi_machine.memory_count; i++) {
        const struct acpi_memory *range = &acpi_machine.memory[i];

        outbox_describe(
            &node_memory_layout,
            &(struct node_memory_message){range->start, range->end - range->start, range->node});
    }
}

static const struct failure *prepare(bool *is_used)
{
    const struct failure *failure = precision_forward_to_ibs(&ibs.asked, &ibs.precise);

    *is_used = ibs.asked.op_period || ibs.asked.fetch_period;
    for_each_program_cpu(cpu) {
        if (*is_used && !failure)
            failure = equip(cpu);
    }
    if (failure)
        return failure;
    for_each_sampler(sampler)
        add_event(sampler);
    /* The samples of accesses need these too where PEBS takes them. */
    if (*is_used || job.data_mappings) {
        outbox_describe(&ibs_layout, &ibs.asked);
        describe_nodes();
    }
    return NULL;
}

static const struct failure *cpu_start(struct cpu *cpu)
{
    cpu_add_nmi_source(cpu, serve_nmi);
    ibs.cpus[cpu->index]->routed = ibs_route_nmi(&ibs.cpus[cpu->index]->caps);
    if (!ibs.cpus[cpu->index]->routed)
        return refuse("%s: the firmware gave IBS no interrupt on CPU %u; enable IBS in the "
                      "firmware set-up, or update the firmware",
                      asker(), cpu->index);
    return NULL;
}

static void cpu_stop(struct cpu *cpu)
{
    if (ibs.cpus[cpu->index]->routed)
        ibs_mask_nmi();
}

static void finish(void)
{
    u64 count = 0;

    for_each_program_cpu(cpu)
        count += ibs.cpus[cpu->index]->late_nmis;
    run_report_statistic("ibs_late_nmis", count);
}

static void release(void)
{
    for_each_program_cpu(cpu)
        pages_free(ibs.cpus[cpu->index], sizeof(struct ibs_cpu));
}

const struct facility ibs_facility = {
    .first_message = MSG_FIRST_IBS,
    .configure = configure,
    .prepare = prepare,
    .cpu_start = cpu_start,
    .thread_arrives = thread_arrives,
    .thread_leaves = thread_leaves,
    .cpu_stop = cpu_stop,
    .gate = gate,
    .finish = finish,
    .release = release,
};
