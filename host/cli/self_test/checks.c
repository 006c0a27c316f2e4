#include "host/cli/self_test/checks.h"

#include <inttypes.h>

#include "host/report/topdown.h"
#include "host/trace/accounts.h"
#include "host/trace/precise.h"
#include "host/trace/pt/replay.h"
#include "host/trace/samples.h"
#include "host/util/text.h"

#define BRANCH_PERIOD 100000
#define TIMED         "--timeout", "0.5", "--timer"

/* Of program.asm. */
#define INSTRUCTIONS_FOR(digits, turns) (9 + 7 * (digits) + 2 * (turns))
#define LOOP_BYTES_BEFORE_BRANCH        3

static void count_in_program(void *count, const struct trace_sample *sample)
{
    *(u64 *)count += sample->stack.depth > sample->stack.kernel_depth;
}

static u64 samples_in_program(struct trace *trace)
{
    u64 count = 0;

    trace_each_sample(trace, count_in_program, &count);
    return count;
}

static bool exits_cleanly(const struct check *check, struct trace *trace, char **found)
{
    (void)check;
    *found = xstrdup("it ran in ring 3, and the whole trace came back");
    return trace->exit.cause == CAUSE_EXITED && !trace->exit.code;
}

/* More than one, since a source that is not armed again gives exactly one. */
static bool keeps_sampling(const struct check *check, struct trace *trace, char **found)
{
    u64 samples = samples_in_program(trace);

    (void)check;
    *found = xprintf("%s sample%s", grouped(samples).text, plural(samples));
    return samples > 1;
}

static bool interrupts_each_period(const struct check *check, struct trace *trace, char **found)
{
    u64 samples = samples_in_program(trace), expected = check->turns / BRANCH_PERIOD;

    *found = xprintf("%s sample%s, of %s due", grouped(samples).text, plural(samples),
                     grouped(expected).text);
    /* Some parts count each interrupt as a branch too. */
    return samples + 1 >= expected && samples <= expected + 1;
}

static void count_instructions(struct replay *replay, u64 first, u64 count)
{
    (void)first;
    *(u64 *)replay->context += count;
}

/* The loop fills the buffer many times over, so this needs the ToPA interrupt too. */
static bool traces_every_instruction(const struct check *check, struct trace *trace, char **found)
{
    u64 digits = (u64)snprintf(NULL, 0, "%" PRIu64, check->turns), decoded = 0;
    u64 expected = INSTRUCTIONS_FOR(digits, check->turns);

    pt_replay(trace, &(struct replay_visitor){.run = count_instructions}, &decoded);
    *found = xprintf("%s instructions decoded, of %s run", grouped(decoded).text,
                     grouped(expected).text);
    return decoded == expected;
}

struct branch_tally {
    u64 seen, of_the_loop;
};

static void count_branches(void *context, const struct trace_sample *sample)
{
    struct branch_tally *tally = context;

    /* Zen may give the address of the instruction that is fused with the branch. */
    for (size_t i = 0; i < sample->branch_count; i++)
        tally->of_the_loop +=
            sample->branches[i].from - sample->branches[i].to <= LOOP_BYTES_BEFORE_BRANCH;
    tally->seen += sample->branch_count;
}

/* No sample comes before the loop has filled every record. */
static bool records_the_loop(const struct check *check, struct trace *trace, char **found)
{
    struct branch_tally tally = {0};
    u64 expected = samples_in_program(trace) * trace->branch_setup.depth;

    (void)check;
    trace_each_sample(trace, count_branches, &tally);
    *found = xprintf("%s of %s records show the loop's branch", grouped(tally.of_the_loop).text,
                     grouped(tally.seen).text);
    return expected && tally.of_the_loop == expected;
}

struct ibs_tally {
    struct trace *trace;
    u64 in_program;
};

static void count_ibs_sample(void *context, const struct trace_sample *sample)
{
    struct ibs_tally *tally = context;
    u64 address = sampled_address(tally->trace, sample);

    tally->in_program += address < KERNEL_HALF_START &&
                         trace_place(tally->trace, sample->thread, address, sample->time);
}

/* The registers themselves must name the program's code, whatever the NMI interrupted. */
static bool names_the_program(const struct check *check, struct trace *trace, char **found)
{
    struct ibs_tally tally = {trace, 0};

    (void)check;
    trace_each_sample(trace, count_ibs_sample, &tally);
    *found = xprintf("%s sample%s with an address in the program", grouped(tally.in_program).text,
                     plural(tally.in_program));
    return tally.in_program > 1;
}

struct leaves {
    u64 first, others;
};

static void compare_leaf(void *context, const struct trace_sample *sample)
{
    struct leaves *leaves = context;
    u64 leaf = sample->stack.depth ? sample->stack.addresses[0] : 0;

    leaves->first = leaves->first ?: leaf;
    leaves->others += leaf != leaves->first;
}

/* The loop has one branch. */
static bool names_the_branch(const struct check *check, struct trace *trace, char **found)
{
    struct leaves leaves = {0};
    char *count;
    bool is_regular = interrupts_each_period(check, trace, &count);

    trace_each_sample(trace, compare_leaf, &leaves);
    *found = xprintf("%s; %s at one instruction", count, leaves.others ? "not all" : "all");
    free(count);
    return is_regular && !leaves.others;
}

static void add_weight(void *weights, const struct trace_sample *sample)
{
    ((u64 *)weights)[sample->event] += sample->period;
}

/* A turn is two instructions, and one of them a branch. */
static bool reads_its_group(const struct check *check, struct trace *trace, char **found)
{
    u64 weights[MAX_EVENTS] = {0};

    (void)check;
    trace_each_sample(trace, add_weight, weights);

    double ratio = (double)weights[1] / (double)MAX(weights[0], 1);

    *found = xprintf("%.2f instructions a branch, of 2 due", ratio);
    return ratio > 1.9 && ratio < 2.1;
}

/* A turn retires in two slots, or in one where the core fuses its instructions. */
static bool accounts_for_slots(const struct check *check, struct trace *trace, char **found)
{
    struct topdown topdown = {0};
    double tally[TALLY_COLUMNS], retired = 0;

    for (size_t i = 0; i < CORE_KIND_COUNT && topdown_of_trace(trace, &topdown, tally); i++) {
        struct topdown_shares shares = topdown_shares_in(&topdown.sets[i], tally);

        retired += shares.slots > 0 ? shares.slots * shares.of[USE_RETIRING] : 0;
    }
    retired /= (double)check->turns;
    *found = xprintf("%.2f slots retired a turn, of 1 or 2 due%s", retired,
                     topdown.is_modelled ? " (modelled)" : "");
    return retired > 0.8 && retired < 2.4;
}

/* The kernel refuses the job otherwise. The loop itself leaves the core too seldom to tell more. */
static bool keeps_its_value(const struct check *check, struct trace *trace, char **found)
{
    (void)check;
    *found = xstrdup("the register of offcore responses keeps its value");
    return trace->exit.cause == CAUSE_EXITED && !trace->exit.code;
}

const struct check checks[] = {
    {"A program", {"-F", "0"}, 1, exits_cleanly},
    {"HPET NMI", {TIMED, "hpet"}, UNTIL_TIMEOUT, keeps_sampling},
    {"PIT NMI", {TIMED, "pit"}, UNTIL_TIMEOUT, keeps_sampling},
    {"NMI from another CPU", {TIMED, "ipi"}, UNTIL_TIMEOUT, keeps_sampling},
    {"APIC timer", {TIMED, "maskable"}, UNTIL_TIMEOUT, keeps_sampling},
    {"Counter overflow", {"-e", "branches:u", "-c", "100000"}, 10000000, interrupts_each_period},
    {"Sampled group",
     {"-e", "{branches,instructions}:uS", "-c", "100000"},
     1000000,
     reads_its_group},
    {"Top-down", {"--topdown=u"}, 1000000, accounts_for_slots},
    {"Second register", {"-e", "cpu/offcore_rsp=0x10001/u", "-c", "100000"}, 1, keeps_its_value},
    {"Intel PEBS", {"-e", "branches:up", "-c", "100000"}, 2000000, names_the_branch},
    {"Branch records", {"-b", "-e", "branches:u", "-c", "100000"}, 1000000, records_the_loop},
    {"Intel PT", {"--pt=size=32K"}, 2000000, traces_every_instruction},
    {"IBS op", {"--ibs=op,period=65536"}, 10000000, names_the_program},
    {"IBS fetch", {"--ibs=fetch,period=65536"}, 10000000, names_the_program},
    {0},
};
