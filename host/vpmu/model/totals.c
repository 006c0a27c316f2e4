/* The events that follow from how lookups and branches ended. */
#include "host/vpmu/model/state.h"

enum {
    UNROLLED = 8 /* every loop wholly: near a PEBS record, this runs at each instruction */
};

/* A device is no miss. */
static u64 misses(const u64 sources[DATA_SOURCE_END], enum data_source level)
{
    u64 count = 0;

#pragma GCC unroll UNROLLED
    for (unsigned source = level + 1; source < FROM_DEVICE; source++)
        count += sources[source];
    return count;
}

static u64 data_misses(const struct model *model, enum data_source level)
{
    return misses(model->of_loads.sources, level) + misses(model->of_stores.sources, level);
}

static u64 all_misses(const struct model *model, enum data_source level)
{
    return data_misses(model, level) + misses(model->of_fetches.sources, level);
}

static u64 stalls(const struct outcomes *outcomes)
{
    u64 cycles = 0;

#pragma GCC unroll UNROLLED
    for (enum data_source source = 0; source < DATA_SOURCE_END; source++)
        cycles += outcomes->sources[source] * memory_latency(source);
#pragma GCC unroll UNROLLED
    for (enum tlb_result result = 0; result < TLB_RESULT_END; result++)
        cycles += outcomes->translations[result] * tlb_latency(result);
    return cycles;
}

static void add_up_branches(const struct model *model, u64 *events)
{
    u64 of_flow[COUNT_OF(model->branches)], taken = 0, missed = 0;

#pragma GCC unroll UNROLLED
    for (size_t flow = 0; flow < COUNT_OF(of_flow); flow++) {
        const u64 *if_not_taken = model->branches[flow][false],
                  *if_taken = model->branches[flow][true];

        of_flow[flow] = if_not_taken[false] + if_not_taken[true] + if_taken[false] + if_taken[true];
        taken += if_taken[false] + if_taken[true];
        missed += if_not_taken[true] + if_taken[true];
    }
    events[EVENT_CONDITIONAL_BRANCHES] = of_flow[FLOW_CONDITIONAL];
    events[EVENT_CALLS] = of_flow[FLOW_CALL] + of_flow[FLOW_INDIRECT_CALL];
    events[EVENT_RETURNS] = of_flow[FLOW_RETURN];
    events[EVENT_FAR_BRANCHES] = of_flow[FLOW_FAR];
    events[EVENT_TAKEN_BRANCHES] = taken;
    events[EVENT_BRANCH_MISSES] = missed;
}

ALL_INLINE void model_catch_up(struct cpu *cpu)
{
    const struct model *model = cpu->model;
    u64 *events = cpu->events;

    if (!model)
        return;
    add_up_branches(model, events);
    events[EVENT_L1I_MISSES] = misses(model->of_fetches.sources, FROM_L1);
    events[EVENT_L1D_MISSES] = data_misses(model, FROM_L1);
    events[EVENT_L2_REFERENCES] = all_misses(model, FROM_L1);
    events[EVENT_L2_MISSES] = all_misses(model, FROM_L2);
    events[EVENT_L3_MISSES] = all_misses(model, FROM_PEER);

    events[EVENT_LOAD_L1_HITS] = model->loads[FROM_L1];
    events[EVENT_LOAD_L1_MISSES] = misses(model->loads, FROM_L1);
    events[EVENT_LOAD_L2_MISSES] = misses(model->loads, FROM_L2);
    events[EVENT_LOAD_L3_MISSES] = misses(model->loads, FROM_PEER);
    events[EVENT_LOADS] = events[EVENT_LOAD_L1_HITS] + events[EVENT_LOAD_L1_MISSES] +
                          model->loads[FROM_DEVICE] + model->repeated_loads;
    events[EVENT_STORES] = model->stores;
    events[EVENT_LOADS_AND_STORES] = events[EVENT_LOADS] + events[EVENT_STORES];

    events[EVENT_L1_ITLB_MISSES] = model->of_fetches.translations[TLB_L2_HIT];
    events[EVENT_FETCH_WALKS] = model->of_fetches.translations[TLB_WALK];
    events[EVENT_LOAD_WALKS] = model->of_loads.translations[TLB_WALK];
    events[EVENT_STORE_WALKS] = model->of_stores.translations[TLB_WALK];
    events[EVENT_DATA_WALKS] = events[EVENT_LOAD_WALKS] + events[EVENT_STORE_WALKS];
    events[EVENT_L1_DTLB_MISSES] = events[EVENT_DATA_WALKS] +
                                   model->of_loads.translations[TLB_L2_HIT] +
                                   model->of_stores.translations[TLB_L2_HIT];

    events[EVENT_FRONT_END_STALLS] =
        stalls(&model->of_fetches) + events[EVENT_BRANCH_MISSES] * MISPREDICTION_CYCLES;
    events[EVENT_BACK_END_STALLS] = stalls(&model->of_loads) + stalls(&model->of_stores);
}
