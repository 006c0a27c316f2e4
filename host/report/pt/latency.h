/* `report --latency`: how long the calls of a function take, and why the slowest are slow. */
#pragma once

#include "host/report/pt/breakdown.h"
#include "host/report/screen.h"

/* A function that cost a slow call more than it cost the median one. Its callees are apart. */
struct excess {
    const struct function *function;
    struct path_cost cost, usual;
    u64 amount;         /* the difference, in what ranks the calls */
    function_path path; /* its costliest */
};

struct slow_call {
    const struct timed_call *call;
    ARRAY(struct excess) excesses; /* the greatest first */

    /* The narrowest path that holds most of the difference, callees included; or empty. */
    function_path branch;
    double branch_percent;
};

/* Over all calls. Each is the least figure that so many of them do not exceed. */
enum quantile {
    QUANTILE_MIN,
    QUANTILE_MEDIAN,
    QUANTILE_P90,
    QUANTILE_P99,
    QUANTILE_P999,
    QUANTILE_MAX,
    QUANTILE_COUNT,
};

/* It counts the calls whose ns or instructions, whichever rank them, have so many bits. */
#define HISTOGRAM_SIZE 65

struct latency {
    struct trace *trace;
    const char *function; /* as the user gave it */
    struct timed_calls calls;

    /* Only if there are calls. */
    u64 ns[QUANTILE_COUNT], instructions[QUANTILE_COUNT];
    u64 histogram[HISTOGRAM_SIZE];
    const struct timed_call *median;
    ARRAY(struct slow_call) slowest;
};

/* Fails with a message if the trace has no such function. */
struct latency latency_of(struct trace *trace, const struct filter *filter, const char *function,
                          size_t most_shown);
void latency_release(struct latency *latency);

/* Its ns or its instructions, whichever rank the calls. */
u64 latency_measure(const struct latency *latency, const struct timed_call *call);

static inline u64 histogram_bound(size_t bits)
{
    return bits ? BIT(bits - 1) : 0;
}

void latency_print(const struct screen *screen, const struct latency *latency);
void latency_print_json(FILE *out, const struct latency *latency);
