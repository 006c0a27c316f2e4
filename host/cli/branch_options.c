#include "host/cli/branch_options.h"

#include <stdlib.h>
#include <string.h>

#include "host/util/log.h"
#include "lib/wire/branches.h"

#define RINGS (BRANCHES_IN_USER | BRANCHES_IN_KERNEL)

/* clang-format off */
#define EACH_TERM(X) \
    X(any,      BRANCHES_NEAR | BRANCHES_FAR) \
    X(any_call, BRANCHES_CALL | BRANCHES_INDIRECT_CALL | BRANCHES_FAR) \
    X(any_ret,  BRANCHES_RETURN | BRANCHES_FAR) \
    X(call,     BRANCHES_CALL) \
    X(ind_call, BRANCHES_INDIRECT_CALL) \
    X(ind_jmp,  BRANCHES_INDIRECT_JUMP) \
    X(cond,     BRANCHES_CONDITIONAL) \
    X(u,        BRANCHES_IN_USER) \
    X(k,        BRANCHES_IN_KERNEL)
/* clang-format on */

#define NAME(name, bits) #name,
#define BITS(name, bits) bits,

static const char *const term_names[] = {EACH_TERM(NAME) NULL};
static const u64 term_bits[] = {EACH_TERM(BITS)};

static u64 terms;
static bool takes_any, makes_stacks;

static void take_filter(const struct option_use *use)
{
    char *list = xstrdup(use->value), *rest = list;

    for (const char *word; (word = strsep(&rest, ","));)
        terms |= term_bits[index_of_word(use, word, term_names)];
    free(list);
}

static void check_options(void)
{
    if (terms)
        option_reject("branch-any", "with -j, which says which branches; add any to that");
    if (makes_stacks && (terms || takes_any))
        fail("--call-graph lbr needs the branch records for itself; leave it out, and stacks come "
             "from unwind tables");
    if (terms & BRANCHES_IN_KERNEL)
        option_reject("timer", "with -j k: only a counter's interrupt freezes the records");
}

static const struct option_spec specs[] = {
    {"branch-any", 'b', NULL, "add the program's last taken branches to each sample, from the LBR",
     take_flag, .target = &takes_any},
    {"branch-filter", 'j', "FILTER",
     "the same for these of any, any_call, any_ret, call, ind_call, ind_jmp and cond, in ring u "
     "(the default) or k",
     take_filter, .choices = term_names},
    {0},
};

const struct option_group branch_options = {"Branch records", specs, check_options};

void branch_options_take_call_graph(void)
{
    makes_stacks = true;
}

static unsigned needs(void)
{
    return takes_any || terms || makes_stacks ? FACILITY_BRANCHES : 0;
}

/* In ring 3 alone, a far branch is only ever the return from a syscall or an interrupt. */
static u64 chosen_filter(void)
{
    u64 rings = terms & RINGS ?: BRANCHES_IN_USER;
    u64 kinds = terms & ~RINGS ?: BRANCHES_NEAR | BRANCHES_FAR;

    if (makes_stacks)
        return BRANCHES_CALL_STACK;
    return rings | (rings & BRANCHES_IN_KERNEL ? kinds : kinds & ~BRANCHES_FAR);
}

static void add_to_job(struct job *job, const struct machine *machine)
{
    unsigned without_samples = FACILITY_BRANCHES | FACILITY_PT | FACILITY_KERNEL;

    (void)machine;
    if (!job->settings.frequency && !(capture_needs() & ~without_samples))
        fail("branch records go with timed samples, or those of a counter or of IBS, and this "
             "takes none; give -F, or an event such as -e cycles");
    bake_message(&job->messages, &branch_request_layout,
                 &(struct branch_request_message){
                     .filter = chosen_filter(), .is_beside_pt = !!(capture_needs() & FACILITY_PT)});
}

const struct facility branches_facility = {needs, add_to_job};
