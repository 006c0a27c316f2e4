/*
 * The indented call trace. A function that calls nothing takes one line, so each opening line
 * waits until the next event shows which kind it is:
 *
 *                    main() {
 *       1.250 us       parse();
 *       2.000 us     } main
 */
#include "host/report/pt/itrace.h"
#include "host/report/pt/lines.h"

#define DURATION_WIDTH 12
#define UNIT           " us  "
#define MOST_INDENTED  48 /* deeper lines give their depth as a number */

struct call_trace {
    struct lines lines;
    const struct replayed_thread *opener; /* whose line is waiting, or NULL */
    struct moment opened;
    struct activation activation;
    size_t depth;
};

static void begin_line(struct lines *lines, struct moment moment, const u64 *ticks, size_t depth)
{
    lines_begin(lines, moment, NULL);
    if (ticks && pt_has_times(lines->script->trace)) {
        lines_put_decimal(lines, *ticks ? trace_ticks_to_ns(lines->script->trace, *ticks) : 0, 3,
                          DURATION_WIDTH);
        lines_put(lines, UNIT);
    } else {
        lines_put_spaces(lines, DURATION_WIDTH + sizeof(UNIT) - 1);
    }
    lines_put_spaces(lines, 2 * MIN(depth, MOST_INDENTED));
    if (depth > MOST_INDENTED) {
        lines_put(lines, "[");
        lines_put_decimal(lines, depth, 0, 0);
        lines_put(lines, "] ");
    }
}

/* `ticks` is NULL unless it has already returned. */
static void print_waiting(struct call_trace *calls, const u64 *ticks)
{
    struct lines *lines = &calls->lines;

    if (!calls->opener)
        return;
    calls->opener = NULL;
    begin_line(lines, calls->opened, ticks, calls->depth);
    if (!calls->activation.is_call)
        lines_put(lines, "... ");
    lines_put(lines, calls->activation.function->name);
    lines_put(lines, ticks ? "();" : "() {");
    lines_end(lines);
}

static void print_bare_entry(struct lines *lines, const struct activation *top)
{
    if (top->is_call) {
        lines_put_hex(lines, top->entered_at, 0);
        lines_end(lines);
    }
}

static void enter(struct replay *replay)
{
    struct call_trace *calls = replay->context;
    const struct replayed_thread *thread = replay->thread;
    struct activation *top = thread_top(thread);

    if (!lines_accept(&calls->lines, replay, top->entered_at))
        return;
    if (lines_are_bare(&calls->lines)) {
        print_bare_entry(&calls->lines, top);
        return;
    }
    print_waiting(calls, NULL);
    top->tag = true; /* it is shown */
    calls->opener = thread;
    calls->opened = moment_of(thread);
    calls->activation = *top;
    calls->depth = thread->stack.count - 1;
}

static void leave(struct replay *replay, bool is_seen)
{
    struct call_trace *calls = replay->context;
    const struct replayed_thread *thread = replay->thread;
    const struct activation *top = thread_top(thread);
    u64 ticks = thread->time - top->since;

    if (!top->tag)
        return;
    if (is_seen && calls->opener == thread) {
        print_waiting(calls, &ticks);
        return;
    }
    print_waiting(calls, NULL);
    if (!is_seen)
        return;
    begin_line(&calls->lines, moment_of(thread), &ticks, thread->stack.count - 1);
    lines_put(&calls->lines, "} ");
    lines_put(&calls->lines, top->function->name);
    lines_end(&calls->lines);
}

static void print_gap(struct replay *replay, const char *why)
{
    struct call_trace *calls = replay->context;

    print_waiting(calls, NULL);
    lines_tell_gap(&calls->lines, replay, why);
}

static void print_crash(struct replay *replay, u64 address)
{
    struct call_trace *calls = replay->context;

    if (lines_are_bare(&calls->lines) || calls->lines.script->picks)
        return;
    print_waiting(calls, NULL);
    begin_line(&calls->lines, moment_of(replay->thread), NULL, replay->thread->stack.count);
    lines_put(&calls->lines, "fault at ");
    lines_put_code(&calls->lines, replay, address);
    lines_end(&calls->lines);
}

static void flush(struct replay *replay)
{
    struct call_trace *calls = replay->context;

    print_waiting(calls, NULL);
    lines_flush(&calls->lines);
}

void itrace_print_calls(const struct script *script)
{
    const struct replay_visitor visitor = {.enter = enter,
                                           .leave = leave,
                                           .gap = print_gap,
                                           .crash = print_crash,
                                           .before_waiting = flush,
                                           .shortest_call_ns = script->shortest_call_ns,
                                           .is_quiet = script->picks};
    struct call_trace calls = {.lines.script = script};

    pt_replay(script->trace, &visitor, &calls);
    lines_release(&calls.lines);
}
