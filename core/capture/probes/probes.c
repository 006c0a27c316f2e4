#include "core/capture/probes/probes.h"

#include "arch/instructions.h"
#include "core/base/clock.h"
#include "core/base/job.h"
#include "core/capture/capture.h"
#include "core/capture/probes/open_calls.h"
#include "core/capture/probes/regions.h"
#include "core/capture/probes/sites.h"
#include "core/capture/probes/stack_word.h"
#include "core/capture/program_clock.h"
#include "core/link/notes.h"
#include "core/memory/heap.h"
#include "core/space/user_copy.h"
#include "lib/string.h"

static struct {
    bool wanted, running;
    u8 event;
    u64 slow_ticks;
    probe_listener *listeners[PROBE_ROLE_COUNT];
} probes JOB_STATE;

void probes_listen(enum probe_role role, probe_listener *listener)
{
    probes.listeners[role] = listener;
}

/* Unlike a sample, a hit cannot stand in for another. So a full ring always holds the program. */
static bool must_hold(struct cpu *cpu)
{
    const struct recorder *recorder = cpu->capture->in_trap;

    return recorder && ring_used(&recorder->ring) > recorder->ring.size / 4;
}

/* Nobody asks who has freed a block, and its stack would be most of the cost. */
static ALWAYS_INLINE void record(struct cpu *cpu, const struct trap_frame *frame, const u64 *values,
                                 size_t count)
{
    struct recorder *recorder = cpu->capture->in_trap;

    if (values[PROBE_VALUE_ROLE] == PROBE_FREE)
        recorder_sample_place(recorder, frame, probes.event, values, count);
    else
        recorder_sample_values(recorder, frame, probes.event, 1, values, count);
    if (ring_used(&recorder->ring) > recorder->ring.size / 2)
        capture_ask_hold(cpu);
}

/* Calls at or below `rsp` are over: they threw, were jumped out of, or have made a tail call. */
static ALWAYS_INLINE void close_calls_below(struct cpu *cpu, struct open_calls *open, u64 rsp)
{
    for (; open_calls_innermost(open) && open_calls_innermost(open)->rsp_after <= rsp;
         open->count--)
        recorder_filter(cpu->capture->in_trap, probes.event);
}

static bool is_timed(const struct open_call *call)
{
    return call->values[PROBE_VALUE_ROLE] == PROBE_SLOW_RETURN;
}

/*
 * The thread's breakpoint watches only the innermost call. If that one throws, it stays there, and
 * would miss the return of the call around it. So that return address gets a site.
 */
static void cover(const struct open_call *outer, u64 inner_return)
{
    if (outer && is_timed(outer) && outer->return_address != inner_return &&
        !probe_sites_watch(outer->return_address))
        thread_fail(refuse_for_memory("a probe"));
}

static void note_arguments(u64 *values, const struct trap_frame *frame, enum probe_role role)
{
    values[PROBE_VALUE_ROLE] = role;
    values[PROBE_VALUE_FIRST_ARGUMENT] = frame->rdi;
    values[PROBE_VALUE_SECOND_ARGUMENT] = frame->rsi;
    values[PROBE_VALUE_THIRD_ARGUMENT] = frame->rdx;
}

/* False if its return cannot be awaited. */
static bool open_call(struct cpu *cpu, const struct trap_frame *frame, enum probe_role role)
{
    struct open_calls **open = &cpu->thread->open_calls;
    const u8 *top = stack_word(frame->rsp);
    u64 return_address = USER_END, rsp_after = frame->rsp + sizeof(u64);

    if (top)
        __builtin_memcpy(&return_address, top, sizeof(u64));
    if (return_address >= USER_END)
        return false;
    close_calls_below(cpu, *open, rsp_after);
    cover(open_calls_innermost(*open), return_address);

    struct open_call *call = open_calls_push(open);
    if (!call)
        return false;
    call->return_address = return_address;
    call->rsp_after = rsp_after;
    call->function = frame->rip;
    note_arguments(call->values, frame, role);
    call->values[PROBE_VALUE_ENTRY_TIME] = clock_now();
    if (is_timed(call))
        call->timed_since = program_clock_now();
    breakpoint_set(RETURN_BREAKPOINT, return_address);
    return true;
}

static u64 result_of(const struct open_call *call, const struct trap_frame *frame)
{
    u64 block;

    if (call->values[PROBE_VALUE_ROLE] != PROBE_POSIX_MEMALIGN)
        return frame->rax;
    return !(u32)frame->rax && get_user(&block, call->values[PROBE_VALUE_FIRST_ARGUMENT]) ? block
                                                                                          : 0;
}

/* A catch block may lead to the return address too, but its calls overwrite that on the stack. */
static bool has_returned_late(const struct open_call *call)
{
    u64 popped;

    return (s64)(program_clock_now() - call->timed_since) >= (s64)probes.slow_ticks &&
           get_user(&popped, call->rsp_after - sizeof(u64)) && popped == call->return_address;
}

static void tell_listener(struct cpu *cpu, const struct trap_frame *frame, u64 role)
{
    if (probes.listeners[role])
        probes.listeners[role](cpu, frame);
}

static void take_return(struct cpu *cpu, const struct trap_frame *frame, struct open_call *call)
{
    if (is_timed(call) && !has_returned_late(call)) {
        recorder_filter(cpu->capture->in_trap, probes.event);
        return;
    }
    call->values[PROBE_VALUE_RESULT] = result_of(call, frame);
    record(cpu, frame, call->values, PROBE_VALUE_COUNT);
    tell_listener(cpu, frame, call->values[PROBE_VALUE_ROLE]);
    /* One delay deep in a recursion is one event, and not one for each level. */
    if (is_timed(call))
        open_calls_restart(cpu->thread->open_calls, call->function, program_clock_now());
}

static bool returns_here(const struct open_call *call, const struct trap_frame *frame)
{
    return call && call->return_address == frame->rip && call->rsp_after == frame->rsp;
}

static void check_for_return(struct cpu *cpu, const struct trap_frame *frame)
{
    struct open_calls *open = cpu->thread->open_calls;
    struct open_call *call = open_calls_innermost(open);

    if (!call)
        return;
    if (!returns_here(call, frame)) {
        if (!open_calls_end_at(open, frame->rip, frame->rsp))
            return;
        close_calls_below(cpu, open, frame->rsp - 1);
        call = open_calls_innermost(open);
    }
    if (returns_here(call, frame)) {
        take_return(cpu, frame, call);
        open->count--;
    }
    open_calls_watch(open);
}

static void enter(struct cpu *cpu, const struct trap_frame *frame, enum probe_role role)
{
    u64 values[PROBE_VALUE_RESULT];

    if (!probe_awaits_return(role)) {
        note_arguments(values, frame, role);
        record(cpu, frame, values, ARRAY_SIZE(values));
        tell_listener(cpu, frame, role);
    } else if (!open_call(cpu, frame, role)) {
        recorder_lose(cpu->capture->in_trap, probes.event);
        open_calls_watch(cpu->thread->open_calls);
    }
}

bool probes_take_trap(struct trap_frame *frame)
{
    struct cpu *cpu = this_cpu();
    struct site *site;

    if (!probes.running || !probe_sites_claim(frame, &site))
        return false;
    check_for_return(cpu, frame);
    for (u32 roles = site ? site->probe->roles : 0; roles; roles &= roles - 1)
        enter(cpu, frame, (enum probe_role)__builtin_ctz(roles));
    probe_sites_pass(site, frame);
    return true;
}

void probes_note_mapping(u64 start, u64 size)
{
    const u64 values[PROBE_VALUE_RESULT] = {PROBE_MMAP, start, size};

    if (job.data_mappings && !regions_are_counted())
        record(this_cpu(), thread_frame(this_thread()), values, ARRAY_SIZE(values));
}

static const struct failure *configure(const struct frame *frame)
{
    struct probe_message probe;
    struct slow_call_message slow;

    if (message_decode(&slow_call_layout, frame, &slow)) {
        probes.slow_ticks = MIN(clock_from_ns(slow.longer_than_ns), (u64)INT64_MAX);
        return NULL;
    }
    if (!message_decode(&probe_layout, frame, &probe))
        return facility_refuse_message(frame);
    probes.wanted = true;
    if (probe.optional_hash.size && probe.role < PROBE_ROLE_COUNT)
        probe.hash = probe.optional_hash;
    if (!probe.hash.size)
        return NULL;

    struct probe *kept = probe_sites_want(&probe);
    if (!kept)
        return refuse("a probe of the job is malformed, or does not fit in memory");
    return probe.role == PROBE_REGION ? regions_attach(kept, probe.region) : NULL;
}

static const struct failure *prepare(bool *is_used)
{
    *is_used = probes.running = probes.wanted || job.data_mappings;
    if (!probes.running || regions_are_counted())
        return NULL;
    probes.event = capture_add_event(&(struct event_message){
        .kind = EVENT_PROBE,
        .name = bytes_of_text("probe"),
        .source = bytes_of_text("breakpoints"),
    });
    return NULL;
}

static const struct failure *cpu_start(struct cpu *cpu)
{
    return regions_are_counted() ? NULL : capture_add_trap_recorder(cpu);
}

static void thread_arrives(struct cpu *cpu, struct thread *thread)
{
    struct trap_frame *frame = thread_frame(thread);

    probe_sites_load(cpu);
    open_calls_watch(thread->open_calls);
    /* It may have left just after a hit, and its site been traded away since. */
    if (frame->rflags & FLAGS_RESUME)
        probe_sites_pass(probe_site_at(frame->rip), frame);
}

static void thread_leaves(struct cpu *cpu, struct thread *thread)
{
    if (thread->state == THREAD_DEAD)
        close_calls_below(cpu, thread->open_calls, UINT64_MAX);
}

static void thread_ends(struct thread *thread)
{
    heap_free(thread->open_calls);
    thread->open_calls = NULL;
}

static const struct failure *space_forked(struct space *copy, const struct space *original)
{
    return probe_sites_fork(copy, original) ? NULL : refuse_for_memory("a probe");
}

static void space_changed(struct cpu *cpu, struct thread *thread)
{
    close_calls_below(cpu, thread->open_calls, UINT64_MAX);
    open_calls_watch(thread->open_calls);
    probe_sites_load(cpu);
}

static const struct failure *code_changed(struct space *space, u64 start, u64 end)
{
    return probe_sites_update(space, start, end) ? NULL : refuse_for_memory("a probe");
}

static void cpu_stop(struct cpu *cpu)
{
    (void)cpu;
    for (unsigned slot = 0; slot < BREAKPOINT_COUNT; slot++)
        breakpoint_set(slot, 0);
}

static void finish(void)
{
    run_report_statistic("probe_trades", probe_sites_trade_count());
}

const struct facility probe_facility = {
    .first_message = MSG_FIRST_PROBE,
    .configure = configure,
    .prepare = prepare,
    .cpu_start = cpu_start,
    .thread_arrives = thread_arrives,
    .thread_leaves = thread_leaves,
    .thread_ends = thread_ends,
    .space_forked = space_forked,
    .code_changed = code_changed,
    .space_changed = space_changed,
    .space_ends = probe_sites_free,
    .cpu_stop = cpu_stop,
    .must_hold = must_hold,
    .finish = finish,
    .release = probe_sites_release,
};
