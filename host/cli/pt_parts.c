#include "host/cli/pt_parts.h"

#include "host/report/pt/itrace.h"
#include "host/report/pt/timed_calls.h"
#include "host/trace/follow.h"
#include "host/trace/pt/totals.h"
#include "host/util/log.h"
#include "host/util/text.h"

static u64 slowest_count, snapshot;

static const struct option_spec specs[] = {
    {"slowest", 0, "N",
     "only the N slowest calls; with -S, those of that function, each with all that it ran",
     take_number, .target = &slowest_count, .min = 1},
    {"snapshot", 0, "N", "only the Nth snapshot of a circular buffer, from 1", take_number,
     .target = &snapshot, .min = 1},
    {0},
};

static void check_options(void)
{
    if (option_given("follow"))
        option_reject("slowest", "with --follow, since they are known only at the end");
}

const struct option_group pt_part_options = {"Parts of Intel PT", specs, check_options};

bool pt_parts_are_chosen(void)
{
    return slowest_count || snapshot;
}

static void check_snapshot(struct trace *trace)
{
    u64 count = pt_totals_of(trace).snapshots;

    if (trace->pt_setup.mode != PT_MODE_CIRCULAR && !count)
        fail("%s holds no snapshots; record them with --snapshot-at", trace->path);
    if (!count)
        fail("--snapshot: the kernel that recorded %s did not number its snapshots; choose with "
             "--time",
             trace->path);
    if (snapshot > count)
        fail("--snapshot %s: %s holds only %s", grouped(snapshot).text, trace->path,
             grouped(count).text);
}

static void print_slowest(struct script script, void (*view)(const struct script *script))
{
    struct profile_options options = *script.options;
    struct timed_calls calls = timed_calls_of(script.trace, &options.filter, slowest_count);
    struct picks picks = picks_of(calls.ranked.items, calls.ranked.count);

    if (!calls.ranked.count)
        log_note("no such call lies whole in %s", script.trace->path);
    else if (!calls.by_time)
        log_note("the slowest are those with the most instructions, since %s",
                 why_not_by_time(script.trace));
    script.picks = &picks;
    script.picks_alone = !options.filter.functions.count && view == itrace_print_calls;
    options.filter = (struct filter){0}; /* it has chosen the calls, which are shown whole */
    script.options = &options;
    view(&script);
    free(picks.items);
    free(calls.ranked.items);
}

void print_pt_parts(const struct script *script, void (*view)(const struct script *script))
{
    if (view == itrace_print_packets)
        option_reject("slowest", "on packets");
    if (snapshot && !trace_is_unread(script->trace))
        check_snapshot(script->trace);
    script->trace->chosen_snapshot = snapshot;
    if (slowest_count)
        print_slowest(*script, view);
    else
        view(script);
}
