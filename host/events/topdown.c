/*
 * The families share their formulas, and differ in which inputs they can count. One that a family
 * lacks is 0, and a share that has no event is what the others leave.
 */
#include "host/events/topdown.h"

#include <math.h>

static bool has(const struct topdown_counts *counts, enum topdown_input input)
{
    return counts->present & BIT(input);
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

/* Counts from different counters, or runs, need not add up exactly. */
static double within(double share, double most)
{
    return fmin(fmax(share, 0), most);
}

static double slots_of(const struct topdown_method *method, const struct topdown_counts *counts)
{
    const double *in = counts->of;

    /* Each metric is rounded to a byte, so their own sum is the fairer whole. */
    if (method->metric_count)
        return in[INPUT_RETIRING] + in[INPUT_BAD_SPECULATION] + in[INPUT_FRONT_END] +
               in[INPUT_BACK_END];
    if (has(counts, INPUT_SLOTS))
        return in[INPUT_SLOTS];

    /* A thread has every other cycle while its sibling runs. */
    double alone = in[INPUT_REFERENCE] > 0 ? in[INPUT_REFERENCE_ALONE] / in[INPUT_REFERENCE] : 1;

    return method->width * in[INPUT_CYCLES] * (1 + within(alone, 1)) / 2;
}

static void find_level_1(struct topdown_shares *shares, const struct topdown_counts *counts,
                         double width)
{
    const double *in = counts->of;
    double slots = shares->slots, refills = width * in[INPUT_FLUSHES];
    double front_end = in[INPUT_FRONT_END] - in[INPUT_DROPPED];
    double back_end = in[INPUT_BACK_END] + refills;
    double wasted = slots - in[INPUT_RETIRING] - front_end - back_end;

    if (has(counts, INPUT_ISSUED))
        wasted = in[INPUT_ISSUED] - in[INPUT_RETIRING] + width * in[INPUT_RECOVERY];
    else if (has(counts, INPUT_BAD_SPECULATION))
        wasted = in[INPUT_BAD_SPECULATION] + in[INPUT_DROPPED] - refills;
    if (!has(counts, INPUT_BACK_END))
        back_end = slots - in[INPUT_RETIRING] - front_end - wasted;

    shares->of[USE_RETIRING] = within(in[INPUT_RETIRING] / slots, 1);
    shares->of[USE_BAD_SPECULATION] = within(wasted / slots, 1);
    shares->of[USE_FRONT_END] = within(front_end / slots, 1);
    shares->of[USE_BACK_END] = within(back_end / slots, 1);
    if (has(counts, INPUT_SIBLING))
        shares->of[USE_SIBLING] = within(in[INPUT_SIBLING] / slots, 1);
}

/* `use` gets that share of all slots, and its twin the rest of their part. */
static void split(struct topdown_shares *shares, enum slot_use use, double share)
{
    size_t part = use - use % USES_A_PART, twin = use == part + 1 ? part + 2 : part + 1;

    shares->of[use] = within(share, shares->of[part]);
    shares->of[twin] = shares->of[part] - shares->of[use];
}

static void split_back_end(struct topdown_shares *shares, const struct topdown_counts *counts)
{
    const double *in = counts->of;
    double for_memory = in[INPUT_LOAD_STALLS] + in[INPUT_STORE_STALLS];
    double slow_cycles = in[INPUT_STALLS] + in[INPUT_STORE_STALLS] + in[INPUT_ONE_PORT] +
                         shares->of[USE_RETIRING] * in[INPUT_TWO_PORTS];

    if (has(counts, INPUT_MEMORY))
        split(shares, USE_MEMORY, in[INPUT_MEMORY] / shares->slots);
    else if (has(counts, INPUT_CORE))
        split(shares, USE_CORE, in[INPUT_CORE] / shares->slots);
    else if (has(counts, INPUT_STALLS))
        split(shares, USE_MEMORY, shares->of[USE_BACK_END] * ratio(for_memory, slow_cycles));
}

static void find_level_2(struct topdown_shares *shares, const struct topdown_counts *counts,
                         double width)
{
    const double *in = counts->of;
    double slots = shares->slots;

    if (has(counts, INPUT_HEAVY))
        split(shares, USE_HEAVY, in[INPUT_HEAVY] / slots);
    else if (has(counts, INPUT_FUSED_PAIRS))
        split(shares, USE_LIGHT, (in[INPUT_INSTRUCTIONS] - in[INPUT_FUSED_PAIRS]) / slots);

    if (has(counts, INPUT_MISPREDICTS))
        split(shares, USE_MISPREDICTS, in[INPUT_MISPREDICTS] / slots);
    else if (has(counts, INPUT_CLEARS))
        split(shares, USE_CLEARS,
              shares->of[USE_BAD_SPECULATION] *
                  ratio(in[INPUT_CLEARS], in[INPUT_CLEARS] + in[INPUT_BRANCH_MISSES]));

    if (has(counts, INPUT_FETCH_LATENCY))
        split(shares, USE_FETCH_LATENCY, (in[INPUT_FETCH_LATENCY] - in[INPUT_DROPPED]) / slots);
    else if (has(counts, INPUT_STARVED))
        split(shares, USE_FETCH_LATENCY, (width * in[INPUT_STARVED] - in[INPUT_DROPPED]) / slots);

    split_back_end(shares, counts);
}

struct topdown_shares topdown_shares_of(enum topdown_design design,
                                        const struct topdown_counts *counts)
{
    const struct topdown_method *method = &topdown_methods[design];
    struct topdown_shares shares = {.slots = slots_of(method, counts)};

    for (size_t i = 0; i < USE_COUNT; i++)
        shares.of[i] = NAN;
    if (shares.slots > 0) {
        find_level_1(&shares, counts, method->width);
        find_level_2(&shares, counts, method->width);
    }
    return shares;
}

enum slot_use topdown_main_use(const struct topdown_shares *shares)
{
    size_t largest = USE_RETIRING;

    for (size_t part = 0; part < USE_COUNT; part += USES_A_PART) {
        if (shares->of[part] > shares->of[largest])
            largest = part;
    }
    if (largest == USE_SIBLING || isnan(shares->of[largest + 1]))
        return (enum slot_use)largest;
    return (enum slot_use)(largest + (shares->of[largest + 2] > shares->of[largest + 1] ? 2 : 1));
}
