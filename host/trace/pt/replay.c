#include "host/trace/pt/replay.h"

#include <inttypes.h>
#include <signal.h>

#include "host/trace/pt/call_stack.h"
#include "host/trace/pt/decoder.h"
#include "host/trace/pt/index.h"
#include "host/trace/pt/packets.h"
#include "host/util/log.h"
#include "host/util/progress.h"
#include "host/util/text.h"

#define POSITION_BITS 42 /* for each thread */

void replay_each_instruction(struct replay *replay, u64 first, u64 count,
                             void (*visit)(struct replay *replay, struct site *site))
{
    while (count--) {
        struct site *site = site_at(replay->sites, first);

        first = site_end(site);
        visit(replay, site);
    }
}

static void break_off(struct replay *replay, const char *why)
{
    call_stack_forget(replay);
    replay->thread->interrupted_at = NOWHERE;
    if (replay->visitor->gap)
        replay->visitor->gap(replay, why);
}

static void note_gap(struct replay *replay, const char *why)
{
    replay->breaks.gaps++;
    break_off(replay, why);
}

static void note_overflow(struct replay *replay)
{
    replay->breaks.overflows++;
    note_gap(replay, "the processor's packet buffer overflowed");
}

static void note_error(struct replay *replay, const struct step *step)
{
    char *text =
        step->last == pte_nomap
            ? xprintf("the trace has no code for %" PRIx64, step->first)
            : xprintf("%s near %" PRIx64, pt_errstr((enum pt_error_code)step->last), step->first);

    break_off(replay, text);
    if (!replay->breaks.errors++)
        replay->breaks.first_error = pool_text(&replay->sites->trace->pool, bytes_of_text(text));
    free(text);
}

static void report_branch(struct replay *replay, u64 to)
{
    const struct replayed_thread *thread = replay->thread;
    enum step_kind exit = thread->exit;

    if (exit == STEP_LEFT) {
        replay->visitor->branch(replay, STEP_ENTERED, 0, to);
    } else if (exit == STEP_JUMP && to && (thread->last ^ to) >= KERNEL_HALF_START) {
        replay->visitor->branch(replay, STEP_FAR, thread->last, to);
    } else if (exit == STEP_ENTERED || exit == STEP_FLOWS_ON) {
        if (!to)
            replay->visitor->branch(replay, STEP_LEFT, thread->last, to);
    } else if (exit != STEP_CONDITIONAL || to != replay_after_last(replay)) {
        replay->visitor->branch(replay, exit, thread->last, to);
    }
}

static void run(struct replay *replay, u64 first, u64 last, u64 count)
{
    thread_top(replay->thread)->left_at = last;
    if (replay->visitor->run)
        replay->visitor->run(replay, first, count);
    replay->thread->last = last;
    replay->thread->position += count;
}

/* Hand-written code can run off the end of one function into the next. */
static void run_across_functions(struct replay *replay, const struct step *step)
{
    u64 address = step->first;

    for (u32 left = step->count; left--; address = site_end(site_at(replay->sites, address))) {
        if (address != step->first)
            call_stack_arrive(replay, address);
        run(replay, address, address, 1);
        replay->thread->last_size = 0;
        replay->thread->exit = STEP_FLOWS_ON;
    }
}

static void take_instructions(struct replay *replay, const struct step *step)
{
    const struct site *site = site_at(replay->sites, step->first);

    if (unlikely(step->last >= site->function_end &&
                 (site_has_symbol(site) || site_has_symbol(site_at(replay->sites, step->last)))))
        run_across_functions(replay, step);
    else
        run(replay, step->first, step->last, step->count);
}

static void take_path(struct replay *replay, const struct step *step)
{
    struct replayed_thread *thread = replay->thread;

    if (replay->visitor->branch)
        report_branch(replay, step->first);
    call_stack_arrive(replay, step->first);
    if (step->count)
        take_instructions(replay, step);
    if (step->first < KERNEL_HALF_START)
        thread->interrupted_at = step->kind == STEP_INTERRUPTED ? step->first : NOWHERE;
    thread->last = step->last;
    thread->last_size = step->last_size;
    thread->exit = step->kind;
}

static void take_departure(struct replay *replay)
{
    if (replay->visitor->branch && replay->thread->exit != STEP_LEFT)
        report_branch(replay, 0);
    call_stack_depart(replay);
    replay->thread->exit = STEP_LEFT;
}

static void advance_to(struct replay *replay, u64 time)
{
    struct replayed_thread *thread = replay->thread;

    if (time <= thread->time)
        return;
    if (replay->visitor->spend && thread->stack.count)
        replay->visitor->spend(replay, time - thread->time);
    thread->time = time;
}

/* A step with instructions starts at the time at which the one before it ended. */
static void take_step(struct replay *replay, const struct step *step)
{
    if (!step->count)
        advance_to(replay, step->time);
    if (likely(step->kind < STEP_LEFT))
        take_path(replay, step);
    else if (step->kind == STEP_LEFT)
        take_departure(replay);
    else if (step->kind == STEP_OVERFLOW)
        note_overflow(replay);
    else
        note_error(replay, step);
    advance_to(replay, step->time);
}

static void turn_to(struct replay *replay, struct replayed_thread *thread)
{
    replay->thread = thread;
    replay->sites->image = thread->image;
}

/* A forked child starts within its parent's calls, which its own trace has not seen. */
static bool starts_at_root(const struct trace *trace, const struct pt_chunk *chunk)
{
    const struct trace_thread *thread = trace_thread(trace, chunk->thread);
    const struct trace_process *process = trace_process(trace, chunk->thread);

    if (trace->chosen_snapshot > 1 || chunk->skips_before)
        return false;
    return !thread || !process || !process->parent || !thread->stays.count ||
           thread->stays.items[0].space != chunk->space;
}

static struct replayed_thread *thread_of(struct replay *replay, const struct pt_chunk *chunk)
{
    union map_value *slot = map_slot(&replay->thread_by_owner, pt_chunk_owner(chunk), 0);
    struct replayed_thread *before = slot->pointer;

    if (before && (before->space == chunk->space || !chunk->thread))
        return before;
    if (before) {
        turn_to(replay, before);
        call_stack_forget(replay);
    }

    struct replayed_thread *thread = slot->pointer = xcalloc(1, sizeof(*thread));
    *thread = (struct replayed_thread){.id = chunk->thread,
                                       .index = (u32)replay->threads.count,
                                       .space = chunk->space,
                                       .time = chunk->time,
                                       .position = (u64)replay->threads.count << POSITION_BITS,
                                       .is_whole = starts_at_root(replay->sites->trace, chunk),
                                       .exit = STEP_LEFT,
                                       .interrupted_at = NOWHERE};
    *array_push(&replay->threads) = thread;
    return thread;
}

/* The visitor hears of it only where that hides the end of a call from within the chosen time. */
static void skip_the_rest(struct replay *replay)
{
    const struct trace *trace = replay->sites->trace;
    struct replayed_thread *thread = replay->thread;
    bool cuts_a_call = false;

    for (size_t i = 0; i < thread->stack.count; i++) {
        u64 since = trace_ns(trace, thread->stack.items[i].since);

        cuts_a_call |= since >= trace->pt_index->from && since < trace->pt_index->until;
    }
    thread->interrupted_at = NOWHERE;
    if (cuts_a_call)
        break_off(replay, "the rest lies outside --time");
}

static void take_chunk(void *context, const struct flow_request *request, const step_list *steps)
{
    struct replay *replay = context;
    const struct pt_chunk *chunk = &request->chunk;
    struct replayed_thread *thread = thread_of(replay, chunk);

    if (replay->visitor->shortest_call_ns && !pt_has_times(replay->sites->trace))
        fail("%s was recorded with tsc=0, so its calls have no durations; leave out --longer-than",
             replay->sites->trace->path);
    thread->image = request->image;
    turn_to(replay, thread);
    thread->cpu = chunk->cpu;
    if (chunk->gap_before)
        note_gap(replay, "trace was lost or overwritten");
    else if (chunk->pause_before && thread->stack.count)
        break_off(replay, "capture was switched off");
    advance_to(replay, chunk->time);
    if (thread->exit == STEP_LEFT && !thread->stack.count && steps->count)
        thread->time = MAX(thread->time, steps->items[0].time);
    for (size_t i = 0; i < steps->count; i++)
        take_step(replay, &steps->items[i]);
    if (chunk->gap_after)
        note_gap(replay, "the buffer was full, or trace was lost on the link");
    if (chunk->skips_after)
        skip_the_rest(replay);
}

static void take_tally(void *context, const struct block_tally *block)
{
    struct replay *replay = context;

    replay->sites->image = block->image;
    replay->visitor->tally(replay, block);
}

static void before_waiting(void *context)
{
    struct replay *replay = context;

    if (replay->visitor->before_waiting)
        replay->visitor->before_waiting(replay);
}

static bool is_fault(const struct exit_message *exit)
{
    return exit->cause == CAUSE_SIGNALLED &&
           (exit->code == SIGSEGV || exit->code == SIGBUS || exit->code == SIGILL ||
            exit->code == SIGFPE || exit->code == SIGTRAP);
}

/* An instruction that faults does not complete, so PT has only its address. */
static void report_crash(struct replay *replay, const struct exit_message *exit)
{
    if (!replay->visitor->crash || !exit || !is_fault(exit))
        return;

    struct replayed_thread *thread = map_get(&replay->thread_by_owner, exit->thread, 0).pointer;
    if (thread && thread->interrupted_at != NOWHERE) {
        turn_to(replay, thread);
        call_stack_announce(replay);
        replay->visitor->crash(replay, thread->interrupted_at);
    }
}

static void end_threads(struct replay *replay)
{
    for (size_t i = 0; i < replay->threads.count; i++) {
        turn_to(replay, replay->threads.items[i]);
        call_stack_forget(replay);
        free(replay->thread->stack.items);
        free(replay->thread);
    }
    free(replay->threads.items);
    free(replay->thread_by_owner.entries);
}

void pt_warn_of_breaks(const struct trace *trace, const struct pt_breaks *breaks)
{
    if (pt_joins_midway(trace))
        log_note("the PT before --time is skipped, so stacks lack the callers from back then; "
                 "--whole-stacks decodes it all");
    if (breaks->gaps)
        log_warning("the PT in %s has %s gap%s; callers from before a gap are unknown", trace->path,
                    grouped(breaks->gaps).text, plural(breaks->gaps));
    if (breaks->errors)
        log_warning("%s decoder error%s in %s, first: %s. Code that the program wrote or changed "
                    "can be decoded only from a jitdump, as `node --perf-prof` writes; or leave it "
                    "out with --filter",
                    grouped(breaks->errors).text, plural(breaks->errors), trace->path,
                    breaks->first_error);
}

u64 pt_replay(struct trace *trace, const struct replay_visitor *visitor, void *context)
{
    struct code_library *library = code_library_new(trace);
    struct replay replay = {
        .visitor = visitor, .context = context, .sites = xcalloc(1, sizeof(*replay.sites))};

    PROGRESS_STEP("decoding Intel PT");
    replay.sites->trace = trace;
    if (visitor->shortest_call_ns)
        pt_choose_all_time(trace);
    pt_decode(trace, library,
              &(struct flow_visitor){.visit = take_chunk,
                                     .tally = visitor->tally ? take_tally : NULL,
                                     .before_waiting = before_waiting,
                                     .context = &replay,
                                     .merges = !visitor->wants_every_branch});
    for (size_t i = 0; i < trace->processes.count; i++)
        report_crash(&replay, process_end(trace, trace->processes.items[i]));
    end_threads(&replay);
    before_waiting(&replay);
    if (visitor->breaks)
        *visitor->breaks = replay.breaks;
    else if (!visitor->is_quiet)
        pt_warn_of_breaks(trace, &replay.breaks);
    free(replay.sites);
    code_library_free(library);
    return replay.breaks.gaps;
}
