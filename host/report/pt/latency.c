#include "host/report/pt/latency.h"

#include <string.h>

#include "host/util/log.h"
#include "host/util/sort.h"
#include "host/util/text.h"

#define MOST_EXCESSES 10

static const unsigned thousandths[QUANTILE_COUNT] = {0, 500, 900, 990, 999, 1000};

u64 latency_measure(const struct latency *latency, const struct timed_call *call)
{
    return latency->calls.by_time ? trace_ticks_to_ns(latency->trace, call->ticks)
                                  : call->instructions;
}

/* Among `count` figures that rise. */
static size_t index_of(enum quantile quantile, size_t count)
{
    return MAX((count * thousandths[quantile] + 999) / 1000, 1) - 1;
}

static int compare_figures(const void *first, const void *second)
{
    return order_of(*(const u64 *)first, *(const u64 *)second);
}

static void take_quantiles(u64 *quantiles, u64 *figures, size_t count)
{
    qsort(figures, count, sizeof(*figures), compare_figures);
    for (enum quantile quantile = 0; quantile < QUANTILE_COUNT; quantile++)
        quantiles[quantile] = figures[index_of(quantile, count)];
}

static void take_distribution(struct latency *latency)
{
    const struct timed_call *calls = latency->calls.ranked.items;
    size_t count = latency->calls.ranked.count;
    u64 *figures = xcalloc(count, sizeof(u64));

    for (size_t i = 0; i < count; i++)
        figures[i] = trace_ticks_to_ns(latency->trace, calls[i].ticks);
    take_quantiles(latency->ns, figures, count);
    for (size_t i = 0; i < count; i++)
        figures[i] = calls[i].instructions;
    take_quantiles(latency->instructions, figures, count);
    free(figures);
    for (size_t i = 0; i < count; i++) {
        u64 measure = latency_measure(latency, &calls[i]);

        latency->histogram[measure ? 64 - __builtin_clzll(measure) : 0]++;
    }
    latency->median = &calls[count - 1 - index_of(QUANTILE_MEDIAN, count)];
}

static int compare_excesses(const void *first, const void *second)
{
    const struct excess *one = first, *other = second;

    return order_of(other->amount, one->amount)
               ?: strcmp(one->function->name, other->function->name);
}

/* The median call is the breakdown's last. */
static size_t median_of(const struct breakdown *breakdown)
{
    return breakdown->call_count - 1;
}

static u64 amount_above(const struct breakdown *breakdown, struct path_cost cost,
                        struct path_cost usual)
{
    u64 own = path_cost_measure(cost, breakdown->by_time);

    return own - MIN(own, path_cost_measure(usual, breakdown->by_time));
}

static void list_excesses(struct slow_call *slow, const struct breakdown *breakdown, size_t index)
{
    const struct call_costs *costs = &breakdown->calls[index];

    for (size_t i = 0; i < costs->shares.count; i++) {
        const struct share *share = &costs->shares.items[i];
        struct path_cost usual =
            breakdown_own_cost(breakdown, median_of(breakdown), share->function);
        u64 amount = amount_above(breakdown, share->cost, usual);

        if (amount)
            *array_push(&slow->excesses) =
                (struct excess){share->function, share->cost, usual, amount,
                                breakdown_path(breakdown, index, share->costliest_node)};
    }
    array_sort(&slow->excesses, compare_excesses);
    while (slow->excesses.count > MOST_EXCESSES)
        free(slow->excesses.items[--slow->excesses.count].path.items);
}

static struct path_cost cost_of(const struct timed_call *call)
{
    return (struct path_cost){.instructions = call->instructions, .ticks = call->ticks};
}

/* Extra work that is spread over many small functions still has one caller to blame. */
static void find_branch(struct slow_call *slow, const struct breakdown *breakdown, size_t index,
                        const struct timed_call *median)
{
    const struct call_costs *costs = &breakdown->calls[index],
                            *usual = &breakdown->calls[median_of(breakdown)];
    u64 whole = amount_above(breakdown, cost_of(slow->call), cost_of(median)), held = 0;
    u32 branch = ROOT_NODE;

    /* Paths compare only from the same start. */
    if (!whole || !costs->tallies.count || !usual->tallies.count ||
        costs->tallies.items[0].node != usual->tallies.items[0].node)
        return;
    for (size_t i = 1; i < costs->tallies.count; i++) {
        const struct path_tally *tally = &costs->tallies.items[i];
        u64 amount =
            amount_above(breakdown, tally->total,
                         breakdown_tally(breakdown, median_of(breakdown), tally->node).total);

        if (amount > whole / 2 && (!held || amount <= held)) {
            branch = tally->node;
            held = amount;
        }
    }
    if (held) {
        slow->branch = breakdown_path(breakdown, index, branch);
        slow->branch_percent = percent(MIN(held, whole), whole);
    }
}

static void explain_slowest(struct latency *latency, size_t count)
{
    struct timed_call *calls = xcalloc(count + 1, sizeof(*calls));

    memcpy(calls, latency->calls.ranked.items, count * sizeof(*calls));
    calls[count] = *latency->median;

    struct breakdown breakdown =
        breakdown_of(latency->trace, calls, count + 1, latency->calls.by_time);
    for (size_t i = 0; i < count; i++) {
        struct slow_call *slow = array_push(&latency->slowest);

        slow->call = &latency->calls.ranked.items[i];
        list_excesses(slow, &breakdown, i);
        find_branch(slow, &breakdown, i, latency->median);
    }
    breakdown_release(&breakdown);
    free(calls);
}

struct latency latency_of(struct trace *trace, const struct filter *filter, const char *function,
                          size_t most_shown)
{
    struct name_search search = {.typed = function};
    struct filter with_function = *filter;
    struct latency latency = {.trace = trace,
                              .function = pool_text(&trace->pool, bytes_of_text(function))};

    with_function.functions = (search_list){&search, 1, 1};
    filter_learn_functions(&with_function, trace);
    if (search.best == FIT_NONE)
        fail("--latency %s: the traced code has no such function, or only inlined copies of it%s",
             latency.function, name_search_hint(&search));
    latency.calls = timed_calls_of(trace, &with_function, SIZE_MAX);
    name_search_release(&search);
    if (latency.calls.ranked.count) {
        take_distribution(&latency);
        explain_slowest(&latency, MIN(most_shown, latency.calls.ranked.count));
    }
    return latency;
}

void latency_release(struct latency *latency)
{
    for (size_t i = 0; i < latency->slowest.count; i++) {
        struct slow_call *slow = &latency->slowest.items[i];

        for (size_t j = 0; j < slow->excesses.count; j++)
            free(slow->excesses.items[j].path.items);
        free(slow->branch.items);
        free(slow->excesses.items);
    }
    free(latency->slowest.items);
    free(latency->calls.ranked.items);
}
