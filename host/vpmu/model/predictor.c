#include "host/vpmu/model/predictor.h"

enum {
    WEAKLY_TAKEN = 2
};

bool predictor_missed_direction(struct predictor *predictor, u64 after, bool taken)
{
    /* A table, because the host would mispredict a branch here whenever the guest does. */
    static const u8 saturating_step[2][4] = {{0, 0, 1, 2}, {1, 2, 3, 3}};
    u8 *confidence = &predictor->confidence[(after ^ predictor->history) % PREDICTOR_COUNTERS];
    u64 before = *confidence;

    *confidence = saturating_step[taken][before];
    predictor->history = predictor->history * 2 + taken;
    return (before >= WEAKLY_TAKEN) != taken;
}

static bool missed_last_target(struct predictor *predictor, u64 address, u64 target)
{
    u64 *last = &predictor->targets[address % PREDICTOR_TARGETS];
    bool missed = *last != target;

    *last = target;
    return missed;
}

bool predictor_missed_target(struct predictor *predictor, enum flow flow, u64 after, u64 target)
{
    if (flow == FLOW_CALL || flow == FLOW_INDIRECT_CALL)
        predictor->returns[predictor->depth++ % PREDICTOR_RETURNS] = after;
    switch (flow) {
    case FLOW_INDIRECT_JUMP:
    case FLOW_INDIRECT_CALL:
        return missed_last_target(predictor, after, target);
    case FLOW_RETURN:
        return predictor->returns[--predictor->depth % PREDICTOR_RETURNS] != target;
    default:
        return false;
    }
}
