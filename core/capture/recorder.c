#include "core/capture/recorder.h"

#include "core/base/clock.h"
#include "core/base/job.h"
#include "core/capture/capture.h"
#include "core/capture/code_map.h"
#include "core/capture/kernel_stack.h"
#include "core/capture/python.h"
#include "core/memory/pages.h"

#define MOST_BRANCH_BYTES (SAMPLE_MAX_BRANCHES * sizeof(struct branch))
#define LARGEST_RECORD                                                                             \
    (sizeof(struct record) + MOST_BRANCH_BYTES +                                                   \
     sizeof(u64) * (SAMPLE_MAX_VALUES + SAMPLE_MAX_DEPTH))

/* Half of it takes what comes between the watermark and the hold. */
#define SMALLEST_LOSSLESS_RING (64 * KIB)

static size_t leaf_only(struct unwinder *unwinder, u64 *frames, size_t capacity)
{
    (void)capacity;
    frames[0] = unwinder->ip;
    unwinder->end = STACK_NOT_WALKED;
    return 1;
}

static unwind_walk *const walks[] = {
    [CALL_GRAPH_AUTO] = unwind_auto,
    [CALL_GRAPH_FP] = unwind_by_frame_pointers,
    [CALL_GRAPH_CFI] = unwind_by_tables,
    [CALL_GRAPH_NONE] = leaf_only,
};

static size_t walk_with_python(struct unwinder *unwinder, u64 *frames, size_t capacity)
{
    struct recorder *recorder = container_of(unwinder, struct recorder, unwinder);

    return python_walk_thread(recorder, recorder->cpu->thread, recorder->walk, frames, capacity);
}

unwind_walk *recorder_walk_for(const struct space *space)
{
    return space->python ? walk_with_python : walks[job.call_graph];
}

static size_t ring_size(void)
{
    size_t size = BIT(63 - __builtin_clzll(job.buffer_size));

    /* The slack must fit into the largest allocation too. */
    return MIN(MAX(size, job.lossless ? SMALLEST_LOSSLESS_RING : 0), MAX_ALLOCATION / 2);
}

struct recorder *recorder_create(struct cpu *cpu)
{
    struct recorder *recorder = pages_alloc(sizeof(*recorder), PAGES_FOR_PROGRAM, cpu->node);
    u64 memory =
        recorder ? pages_take(ring_size() + LARGEST_RECORD, PAGES_FOR_PROGRAM, cpu->node) : 0;

    if (!memory) {
        pages_free(recorder, sizeof(*recorder));
        return NULL;
    }
    ring_init(&recorder->ring, direct_map(memory), ring_size(), LARGEST_RECORD);
    recorder->cpu = cpu;
    recorder->watermark = job.lossless || cpu == service_cpu ? ring_size() / 2 : SIZE_MAX;
    recorder->roomy_below =
        MAX(MIN(recorder->watermark, ring_size()), LARGEST_RECORD) - LARGEST_RECORD;
    recorder->walk = walks[job.call_graph];
    recorder->max_depth = job.max_depth;
    recorder->max_kernel_depth = job.call_graph == CALL_GRAPH_NONE ? 1 : SAMPLE_MAX_KERNEL_DEPTH;
    recorder->unwinder.read_page = code_map_read_page;
    return recorder;
}

void recorder_destroy(struct recorder *recorder)
{
    if (recorder)
        pages_free(recorder->ring.data, recorder->ring.size + LARGEST_RECORD);
    pages_free(recorder, sizeof(*recorder));
}

/* Returns the thread's space. */
static ALWAYS_INLINE const struct space *
aim_unwinder(struct recorder *recorder, const struct thread *thread, struct user_state user)
{
    struct unwinder *unwinder = &recorder->unwinder;
    const struct space *space = thread->space;

    unwinder->code = observe(space->code);
    unwinder->page_generation = observe(space->generation);
    unwinder->registers = user.registers;
    unwinder->ip = user.rip;
    unwinder->sp = user.rsp;
    unwinder->initial_sp = thread->initial_sp;
    return space;
}

/* After aim_unwinder(), for any thread. */
static ALWAYS_INLINE size_t walk_thread(struct recorder *recorder, const struct thread *thread,
                                        unwind_walk *walk, u64 *frames, size_t capacity)
{
    if (unlikely(thread->space->python))
        return python_walk_thread(recorder, thread, walk, frames, capacity);
    return walk(&recorder->unwinder, frames, capacity);
}

static ALWAYS_INLINE struct user_state state_in(const struct trap_frame *frame)
{
    return (struct user_state){frame->registers, frame->rip, frame->rsp};
}

static struct user_state user_state(const struct recorder *recorder, const struct thread *thread,
                                    const struct trap_frame *frame)
{
    if (trap_from_user(frame))
        return state_in(frame);
    return trap_user_state(&recorder->cpu->processor, frame, thread_frame(thread));
}

/*
 * A thread that has left its program has no stack. One that has yet to run has one frame, for which
 * clone's unwind rule is wrong: that is the parent's.
 */
static void take_stack_unwalked(const struct thread *thread, struct record *record, u64 *frames)
{
    bool has_program = thread->space != &empty_space;

    frames[0] = thread_frame(thread)->rip;
    record->thread = thread->id;
    record->depth = has_program;
    record->kernel_depth = 0;
    record->end = has_program && job.call_graph != CALL_GRAPH_NONE ? STACK_WHOLE : STACK_NOT_WALKED;
}

/* Fills in the stack. False if the ring, not the job's limit, was too short for it. */
static bool capture_stack(struct recorder *recorder, const struct thread *thread,
                          const struct trap_frame *frame, struct record *record, u64 *frames,
                          size_t room)
{
    size_t depth = 0;

    if (unlikely(!frame)) {
        take_stack_unwalked(thread, record, frames);
        return true;
    }
    if (!trap_from_user(frame) || !thread) {
        if (room <= recorder->max_kernel_depth)
            return false;

        /* Between two programs, or after its last, a thread has no stack but this one. */
        bool has_program = thread && thread->space != &empty_space;

        if (!job.user_stacks_only || !has_program)
            depth = kernel_stack_walk(frame, thread, frames, recorder->max_kernel_depth);
        if (!has_program || (depth && job.call_graph == CALL_GRAPH_NONE)) {
            record->thread = thread ? thread->id : 0;
            record->depth = record->kernel_depth = (u8)depth;
            record->end =
                thread && job.call_graph != CALL_GRAPH_NONE ? STACK_WHOLE : STACK_NOT_WALKED;
            return true;
        }
    }

    size_t capacity = MIN(room - depth, recorder->max_depth);
    record->thread = thread->id;
    record->kernel_depth = (u8)depth;
    aim_unwinder(recorder, thread, user_state(recorder, thread, frame));
    record->depth =
        (u16)(depth + walk_thread(recorder, thread, recorder->walk, frames + depth, capacity));
    record->end = (u8)recorder->unwinder.end;
    return record->end != STACK_CUT || capacity == recorder->max_depth;
}

static ALWAYS_INLINE void stamp(struct record *record, const struct occurrence *what)
{
    record->period = what->period;
    record->event = what->event;
    record->value_count = (u8)what->value_count;
    record->kernel_depth = 0;
    record->branch_count = 0;
    record->time = what->time;
}

static ALWAYS_INLINE void record_with_care(struct recorder *recorder, const struct thread *thread,
                                           const struct trap_frame *frame,
                                           const struct occurrence *what)
{
    size_t room, fixed = sizeof(struct record) + what->value_count * sizeof(u64);
    struct record *record = ring_reserve(&recorder->ring, &room);

    fixed += recorder->read_branches ? MOST_BRANCH_BYTES : 0;
    recorder->tallies[what->event].taken++;
    if (likely(room > fixed)) {
        stamp(record, what);
        for (size_t i = 0; i < what->value_count; i++)
            record->words[i] = what->values[i];
        if (recorder->read_branches)
            record->branch_count =
                (u16)recorder->read_branches(recorder->cpu, record_branches(record));
    }
    if (likely(room > fixed && capture_stack(recorder, thread, frame, record, record_frames(record),
                                             (room - fixed) / sizeof(u64))))
        ring_commit(&recorder->ring, record_size(record));
    else
        recorder->tallies[what->event].lost++;

    if (unlikely(ring_used(&recorder->ring) > recorder->watermark))
        capture_ask_hold(recorder->cpu);
}

static __attribute__((noinline)) void sample_with_care(struct recorder *recorder,
                                                       const struct trap_frame *frame, u8 event,
                                                       u64 period, const u64 *values,
                                                       size_t value_count)
{
    record_with_care(recorder, recorder->cpu->thread, frame,
                     &(struct occurrence){event, clock_now(), period, values, value_count, false});
}

void recorder_sample_thread(struct recorder *recorder, const struct thread *thread,
                            const struct occurrence *what)
{
    bool can_walk = thread->space != &empty_space && !what->is_at_entry;

    record_with_care(recorder, thread, can_walk ? thread_frame(thread) : NULL, what);
}

/* Nearly every sample is of ring 3 and finds room to spare. That case needs no further checks. */
static ALWAYS_INLINE void sample(struct recorder *recorder, const struct trap_frame *frame,
                                 u8 event, u64 period, const u64 *values, size_t value_count,
                                 bool with_callers)
{
    if (unlikely(!trap_from_user(frame) || ring_used(&recorder->ring) >= recorder->roomy_below)) {
        sample_with_care(recorder, frame, event, period, values, value_count);
        return;
    }

    const struct thread *thread = recorder->cpu->thread;
    struct record *record = ring_next_place(&recorder->ring);
    u64 *frames = record->words + value_count;
    size_t depth = 1;

    recorder->tallies[event].taken++;
    record->thread = thread->id;
    stamp(record,
          &(struct occurrence){
              .event = event, .time = clock_now(), .period = period, .value_count = value_count});
    for (size_t i = 0; i < value_count; i++)
        record->words[i] = values[i];
    if (with_callers) {
        const struct space *space = aim_unwinder(recorder, thread, state_in(frame));

        depth = space->walk(&recorder->unwinder, frames, recorder->max_depth);
        record->end = (u8)recorder->unwinder.end;
    } else {
        frames[0] = frame->rip;
        record->end = STACK_NOT_WALKED;
    }
    record->depth = (u16)depth;
    ring_commit(&recorder->ring, sizeof(*record) + (value_count + depth) * sizeof(u64));
}

void recorder_sample(struct recorder *recorder, const struct trap_frame *frame, u8 event,
                     u64 period)
{
    sample(recorder, frame, event, period, NULL, 0, true);
}

void recorder_sample_values(struct recorder *recorder, const struct trap_frame *frame, u8 event,
                            u64 period, const u64 *values, size_t value_count)
{
    sample(recorder, frame, event, period, values, value_count, true);
}

void recorder_sample_place(struct recorder *recorder, const struct trap_frame *frame, u8 event,
                           const u64 *values, size_t value_count)
{
    sample(recorder, frame, event, 1, values, value_count, false);
}

bool recorder_unwinds(const struct recorder *recorder)
{
    return job.call_graph != CALL_GRAPH_NONE && recorder->walk == walks[job.call_graph];
}

void recorder_walk_top(struct recorder *recorder, const struct trap_frame *frame, u64 *frames,
                       size_t capacity)
{
    const struct thread *thread = recorder->cpu->thread;

    aim_unwinder(recorder, thread, user_state(recorder, thread, frame));
    recorder->walk(&recorder->unwinder, frames, capacity);
}

void recorder_report_stack(struct recorder *recorder, const struct thread *thread,
                           const struct trap_frame *frame, struct stack_report *report)
{
    size_t depth = 0;

    if (!trap_from_user(frame))
        depth = kernel_stack_walk(frame, thread, report->frames, SAMPLE_MAX_KERNEL_DEPTH);
    report->kernel_depth = (u8)depth;
    report->end = STACK_NOT_WALKED;
    if (thread) {
        aim_unwinder(recorder, thread, user_state(recorder, thread, frame));
        depth += walk_thread(recorder, thread, unwind_auto, report->frames + depth, job.max_depth);
        report->end = (u8)recorder->unwinder.end;
    }
    report->depth = (u16)depth;
}
