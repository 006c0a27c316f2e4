#include "host/cli/ibs_options.h"

#include <inttypes.h>
#include <string.h>

#include "host/cli/memory_options.h"
#include "host/pack/functions.h"
#include "host/util/log.h"
#include "host/util/quantity.h"
#include "lib/ibs/decode.h"
#include "lib/wire/ibs.h"

enum term {
    TERM_OP,
    TERM_FETCH,
    TERM_MEM,
    TERM_USER,
    TERM_L3_MISS,
    TERM_NO_HEAP,
    TERM_NO_JITTER,
    TERM_PERIOD, /* this and the rest take a value */
    TERM_COUNT,
    TERM_SOURCE,
    TERM_END,
};

static const char *const term_names[TERM_END + 1] = {
    "op", "fetch", "mem", "user", "l3miss", "noheap", "nojitter", "period", "count", "src"};

static const char *const source_names[] = {"l1", "l2", "l3", "remote", "dram", "io", "other", NULL};
static const u64 source_sets[] = {
    BIT(DATA_SOURCE_L1),
    BIT(DATA_SOURCE_L2),
    BIT(DATA_SOURCE_L3) | BIT(DATA_SOURCE_NEAR_CACHE),
    BIT(DATA_SOURCE_REMOTE_CACHE) | BIT(DATA_SOURCE_REMOTE_DRAM),
    BIT(DATA_SOURCE_DRAM) | BIT(DATA_SOURCE_REMOTE_DRAM) | BIT(DATA_SOURCE_SLOW_MEMORY),
    BIT(DATA_SOURCE_IO) | BIT(DATA_SOURCE_UNCACHED),
    BIT(DATA_SOURCE_PENDING) | BIT(DATA_SOURCE_STORE_MISS) | BIT(DATA_SOURCE_UNKNOWN),
};

static struct {
    bool is_wanted;
    bool given[TERM_END];
    u64 period, counting, sources;
} chosen;

static void take_period(const struct option_use *use, const char *text)
{
    if (!parse_number(text, &chosen.period) || chosen.period < IBS_MIN_PERIOD ||
        chosen.period > IBS_MAX_EXTENDED_PERIOD)
        option_fail(use, "`period` takes a number from %d to %d", IBS_MIN_PERIOD,
                    IBS_MAX_EXTENDED_PERIOD);
}

static void take_term(const struct option_use *use, const char *name, char *value)
{
    static const char *const countings[] = {"cycles", "ops", NULL};
    enum term term = (enum term)index_of_word(use, name, term_names);

    if (term < TERM_PERIOD && value)
        option_fail(use, "`%s` takes no value", name);
    if (term >= TERM_PERIOD && (!value || !*value))
        option_fail(use, "`%s` needs a value, as in period=64k,count=ops,src=remote+dram", name);
    chosen.given[term] = true;
    if (term == TERM_PERIOD)
        take_period(use, value);
    if (term == TERM_COUNT)
        chosen.counting = IBS_COUNT_CYCLES + index_of_word(use, value, countings);
    while (term == TERM_SOURCE && value)
        chosen.sources |= source_sets[index_of_word(use, strsep(&value, "+"), source_names)];
}

static void take_terms(const struct option_use *use)
{
    char *list = xstrdup(use->value ? use->value : "");

    chosen.is_wanted = true;
    for (char *rest = list, *term; (term = strsep(&rest, ","));) {
        char *value = term;

        if (*term) {
            strsep(&value, "=");
            take_term(use, term, value);
        }
    }
    free(list);
}

static void check_terms(void)
{
    static const enum term about_ops[] = {TERM_MEM, TERM_NO_HEAP, TERM_COUNT, TERM_SOURCE};

    chosen.given[TERM_OP] |= !chosen.given[TERM_FETCH];
    for (size_t i = 0; i < ARRAY_SIZE(about_ops); i++) {
        if (chosen.given[about_ops[i]] && !chosen.given[TERM_OP])
            fail("--ibs: `%s` has no effect on fetch samples; add `op`, or leave it out",
                 term_names[about_ops[i]]);
    }
    if (chosen.given[TERM_FETCH] && chosen.period > IBS_MAX_PERIOD)
        fail("--ibs: the period of fetch samples is at most %d; lower it, or leave out `fetch`",
             IBS_MAX_PERIOD);
    if (chosen.period % IBS_PERIOD_STEP) {
        chosen.period = align_down(chosen.period + IBS_PERIOD_STEP / 2, IBS_PERIOD_STEP);
        log_note("an IBS period is a multiple of %d; using %" PRIu64, IBS_PERIOD_STEP,
                 chosen.period);
    }
}

static const struct option_spec specs[] = {
    {"ibs", 0, "[=TERMS]",
     "sample with AMD IBS, for `baretrace mem`. The terms, with commas between: op (the default), "
     "fetch, period=N, count=ops|cycles, mem (only loads and stores), user, l3miss, "
     "src=l1+l2+l3+remote+dram+io+other, noheap (do not track heap blocks) and nojitter",
     take_terms, .target = NULL},
    {0},
};

const struct option_group ibs_options = {"AMD IBS", specs, check_terms};

static unsigned needs(void)
{
    return chosen.is_wanted ? FACILITY_IBS : 0;
}

static void add_to_job(struct job *job, const struct machine *machine)
{
    const bool *given = chosen.given;
    u64 period = chosen.period ?: usual_access_period(machine);
    struct ibs_message request = {
        .op_period = given[TERM_OP] ? period : 0,
        .fetch_period = given[TERM_FETCH] ? period : 0,
        .counting = chosen.counting,
        .l3_misses_only = given[TERM_L3_MISS],
        .sources = chosen.sources,
        .accesses_only = given[TERM_MEM],
        .user_only = given[TERM_USER],
        .fixed_period = given[TERM_NO_JITTER],
        .tracks_heap = given[TERM_OP] && !given[TERM_NO_HEAP],
    };

    bake_message(&job->messages, &ibs_layout, &request);
    job->settings.data_mappings |= given[TERM_OP];
    if (request.tracks_heap)
        job_add_heap_probes(job);
}

const struct facility ibs_facility = {needs, add_to_job};
