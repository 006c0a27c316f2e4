/*
 * The last taken branches with each sample of the NMI handler's, or a stack made of them.
 *
 * Records of ring 3 alone stand still while the kernel runs. So they need no freezing, end where
 * the stack was walked, and serve any source of NMIs. They run on while the gate is shut, since a
 * call stack must see every call.
 */

#include "core/base/job.h"
#include "core/capture/capture.h"
#include "core/capture/facility.h"
#include "core/link/outbox.h"
#include "core/memory/heap.h"
#include "core/memory/pages.h"
#include "drivers/lbr.h"

struct thread_branches {
    struct lbr_snapshot snapshot; /* while it is off the CPU */
    u64 makers_sp;                /* until it first runs: see thread_begins() */
};

struct cpu_branches {
    struct lbr lbr;
    const struct thread *owner;   /* of what the registers hold, or NULL */
    bool is_recording;            /* or would be, if it were not frozen */
    struct lbr_snapshot snapshot; /* the NMI handler's */
};

static struct branch_request_message request JOB_STATE;
static struct cpu_branches *branches_of[MAX_CPUS] JOB_STATE;

/* Of the CPU's thread. A sample can strike while they are on their way in or out. */
static const struct lbr_snapshot *current_records(const struct cpu *cpu)
{
    struct cpu_branches *own = branches_of[cpu->index];
    const struct thread *thread = cpu->thread;
    const struct thread_branches *kept = thread ? observe(thread->branches) : NULL;

    own->snapshot.count = 0;
    if (kept && thread != observe(own->owner))
        return kept->makers_sp ? &own->snapshot : &kept->snapshot;
    if (kept && (!own->lbr.freezes || lbr_is_frozen(&own->lbr)))
        lbr_read(&own->lbr, &own->snapshot);
    return &own->snapshot;
}

static size_t read_branches(const struct cpu *cpu, struct branch *branches)
{
    const struct lbr_caps *caps = &branches_of[cpu->index]->lbr.caps;
    const struct lbr_snapshot *snapshot = current_records(cpu);
    size_t count = 0;

    for (size_t i = 0; i < snapshot->count; i++) {
        struct branch *branch = &branches[count];

        /* A part that cannot filter by kind also records each return from the kernel. */
        if (lbr_decode(caps, &snapshot->records[i], branch) &&
            (request.filter & BRANCHES_IN_KERNEL || branch->from < KERNEL_HALF_START))
            count++;
    }
    return count;
}

/*
 * Such a stack is never known to be whole: it loses its root once it has been too deep, and keeps
 * the calls that longjmp() or an exception has left.
 */
static size_t walk_records(struct unwinder *unwinder, u64 *frames, size_t capacity)
{
    const struct cpu *cpu = container_of(unwinder, struct recorder, unwinder)->cpu;
    const struct lbr_caps *caps = &branches_of[cpu->index]->lbr.caps;
    const struct lbr_snapshot *snapshot = current_records(cpu);
    size_t depth = MIN(1 + snapshot->count, capacity);
    struct branch call;

    frames[0] = unwinder->ip;
    for (size_t i = 1; i < depth; i++) {
        lbr_decode(caps, &snapshot->records[i - 1], &call);
        frames[i] = call.from | FRAME_IS_EXACT;
    }
    unwinder->end = depth <= snapshot->count || depth > caps->depth ? STACK_CUT : STACK_GUESSED;
    return depth;
}

/* It comes after the sources that take samples, and claims no NMI. */
static bool thaw(struct cpu *cpu, const struct trap_frame *frame)
{
    const struct cpu_branches *own = branches_of[cpu->index];

    (void)frame;
    if (observe(own->is_recording))
        lbr_thaw(&own->lbr);
    return false;
}

static const struct failure *configure(const struct frame *frame)
{
    return message_decode(&branch_request_layout, frame, &request) ? NULL
                                                                   : facility_refuse_message(frame);
}

static const struct failure *open_here(struct cpu *cpu)
{
    struct cpu_branches *own = pages_alloc(sizeof(*own), PAGES_FOR_PROGRAM, cpu->node);

    if (!own)
        return refuse_for_memory("branch records");
    branches_of[cpu->index] = own;
    lbr_open(&own->lbr, &cpu->cpuid);
    return NULL;
}

static const struct failure *check_request(const struct cpu *cpu)
{
    const struct lbr_caps *caps = &branches_of[cpu->index]->lbr.caps;
    const char *name = lbr_design_name(caps->design);

    if (caps->design == LBR_NONE && cpuid_identity(&cpu->cpuid).in_hypervisor)
        return refuse("this virtual machine has no branch records (LBR); use a board, or "
                      "--machine intel or amd:zen4");
    if (caps->design == LBR_NONE)
        return refuse("this processor has no branch records (LBR) that baretrace can use; Intel's "
                      "have them from Nehalem on, and AMD's from Zen 4");
    if (request.filter & BRANCHES_AS_STACK && !(caps->features & LBR_HAS_CALL_STACK))
        return refuse("this processor's %s keeps no call stack; leave out --call-graph lbr", name);
    if (~request.filter & BRANCHES_NEAR && !(caps->features & LBR_FILTERS_KINDS))
        return refuse("this processor's %s cannot tell kinds of branch apart; use -j any", name);
    if (request.filter & BRANCHES_IN_KERNEL && !(caps->features & LBR_FREEZES))
        return refuse("this processor's %s does not freeze at an interrupt, so it cannot show "
                      "ring 0; leave k out of -j",
                      name);
    if (request.is_beside_pt && !(caps->features & LBR_RUNS_BESIDE_PT))
        return refuse("this processor's %s stops while Intel PT is on; record them in two runs, "
                      "or use Ice Lake or later, such as --machine intel:sapphirerapids",
                      name);
    return NULL;
}

static const struct failure *prepare(bool *is_used)
{
    if (!request.filter && job.program.size)
        return NULL;

    const struct failure *failure = cpus_try_in_turn(open_here);
    if (failure)
        return failure;

    const struct lbr_caps *caps = &branches_of[0]->lbr.caps;
    outbox_describe(
        &branch_setup_layout,
        &(struct branch_setup_message){caps->design, caps->depth, caps->features, request.filter});
    *is_used = request.filter;
    return NULL;
}

static const struct failure *cpu_start(struct cpu *cpu)
{
    struct lbr *lbr = &branches_of[cpu->index]->lbr;
    struct recorder *recorder = cpu->capture->in_nmi;
    const struct failure *failure = check_request(cpu);

    if (failure)
        return failure;
    if (!cpu->nmi_sources[0])
        return refuse("branch records go with samples that an NMI takes, and this job has none; "
                      "sample a counter's event, or give -F without --timer maskable");
    lbr_set_filter(lbr, request.filter);
    if (lbr->freezes)
        cpu_add_nmi_source(cpu, thaw);
    if (request.filter & BRANCHES_AS_STACK)
        recorder->walk = walk_records;
    else
        recorder->read_branches = read_branches;
    recorder->roomy_below = 0; /* its short way knows of neither */
    return NULL;
}

/* A child that goes on with its maker's stack pointer is within its maker's calls. */
static const struct failure *thread_begins(struct thread *thread)
{
    const struct thread *maker = this_thread();

    thread->branches = heap_alloc(sizeof(*thread->branches));
    if (!thread->branches)
        return refuse_for_memory("a thread's branch records");
    if (maker && request.filter & BRANCHES_AS_STACK) {
        lbr_read(&branches_of[this_cpu()->index]->lbr, &thread->branches->snapshot);
        thread->branches->makers_sp = thread_frame(maker)->rsp;
    }
    return NULL;
}

static void stop(struct cpu_branches *own)
{
    publish(own->is_recording, false);
    lbr_stop(&own->lbr);
}

static void thread_arrives(struct cpu *cpu, struct thread *thread)
{
    struct cpu_branches *own = branches_of[cpu->index];
    struct thread_branches *kept = thread->branches;

    if (kept->makers_sp && kept->makers_sp != thread_frame(thread)->rsp)
        kept->snapshot.count = 0;
    publish(kept->makers_sp, 0);
    lbr_load(&own->lbr, &kept->snapshot);
    publish(own->owner, thread);
    publish(own->is_recording, true);
    lbr_start(&own->lbr);
}

static void thread_leaves(struct cpu *cpu, struct thread *thread)
{
    struct cpu_branches *own = branches_of[cpu->index];

    stop(own);
    if (own->owner == thread && own->lbr.caps.features & LBR_HAS_CALL_STACK)
        lbr_read(&own->lbr, &thread->branches->snapshot);
    publish(own->owner, NULL);
}

/* The addresses of the old program mean nothing in the new. */
static void space_changed(struct cpu *cpu, struct thread *thread)
{
    struct cpu_branches *own = branches_of[cpu->index];

    stop(own);
    thread->branches->snapshot.count = 0;
    publish(own->owner, NULL);
    thread_arrives(cpu, thread);
}

static void thread_ends(struct thread *thread)
{
    struct thread_branches *kept = thread->branches;

    publish(thread->branches, NULL);
    heap_free(kept);
}

static void cpu_stop(struct cpu *cpu)
{
    struct cpu_branches *own = branches_of[cpu->index];

    publish(own->is_recording, false);
    if (own->lbr.caps.design != LBR_NONE)
        lbr_close(&own->lbr);
}

static void release(void)
{
    for_each_program_cpu(cpu)
        pages_free(branches_of[cpu->index], sizeof(struct cpu_branches));
}

const struct facility branches_facility = {
    .first_message = MSG_FIRST_BRANCHES,
    .has_one_message = true,
    .configure = configure,
    .prepare = prepare,
    .cpu_start = cpu_start,
    .thread_begins = thread_begins,
    .thread_arrives = thread_arrives,
    .thread_leaves = thread_leaves,
    .thread_ends = thread_ends,
    .space_changed = space_changed,
    .cpu_stop = cpu_stop,
    .release = release,
};
