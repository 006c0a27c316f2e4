/* One line for each instruction, or for each taken branch. */
#include "host/report/pt/itrace.h"
#include "host/report/pt/lines.h"

static void print_address(struct replay *replay, const char *event, u64 address)
{
    struct lines *lines = replay->context;

    if (!lines_accept(lines, replay, address))
        return;
    lines_begin(lines, moment_of(replay->thread), event);
    lines_put_code(lines, replay, address);
    lines_end(lines);
}

static void print_instruction(struct replay *replay, struct site *site)
{
    print_address(replay, "instructions", site->address);
}

static void print_run(struct replay *replay, u64 first, u64 count)
{
    replay_each_instruction(replay, first, count, print_instruction);
}

static void print_crash(struct replay *replay, u64 address)
{
    print_address(replay, "fault", address);
}

static void print_branch(struct replay *replay, enum step_kind kind, u64 from, u64 to)
{
    static const char *const names[] = {
        [STEP_CONDITIONAL] = "      jcc", [STEP_JUMP] = "      jmp", [STEP_CALL] = "     call",
        [STEP_RETURN] = "   return",      [STEP_FAR] = "      far",  [STEP_ENTERED] = "    begin",
        [STEP_INTERRUPTED] = "interrupt", [STEP_LEFT] = "      end",
    };
    struct lines *lines = replay->context;

    if (!lines_accept(lines, replay, from ? from : to))
        return;
    lines_begin(lines, moment_of(replay->thread), names[kind]);
    lines_put_code(lines, replay, from);
    if (!lines_are_bare(lines)) {
        lines_put(lines, " => ");
        lines_put_code(lines, replay, to);
    }
    lines_end(lines);
}

static void print_gap(struct replay *replay, const char *why)
{
    lines_tell_gap(replay->context, replay, why);
}

static void flush(struct replay *replay)
{
    lines_flush(replay->context);
}

static void print(const struct script *script, struct replay_visitor visitor)
{
    struct lines lines = {.script = script};

    visitor.gap = print_gap;
    visitor.before_waiting = flush;
    visitor.wants_every_branch = true;
    visitor.is_quiet = script->picks;
    pt_replay(script->trace, &visitor, &lines);
    lines_release(&lines);
}

void itrace_print_instructions(const struct script *script)
{
    print(script, (struct replay_visitor){.run = print_run, .crash = print_crash});
}

void itrace_print_branches(const struct script *script)
{
    print(script, (struct replay_visitor){.branch = print_branch});
}
