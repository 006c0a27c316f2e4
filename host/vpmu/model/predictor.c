#include "host/vpmu/model/predictor.h"

enum {
    WEAKLY_TAKEN = 2
};

static bool missed_direction(struct predictor *predictor, u64 address, bool taken)
{
    /* A table, because the host would mispredict a branch here whenever the guest does. */
    static const u8 saturating_step[2][4] = {{0, 0, 1, 2}, {1, 2, 3, 3}};
    u8 *confidence = &predictor->confidence[(address ^ predictor->history) % PREDICTOR_COUNTERS];
    bool predicted = *confidence >= WEAKLY_TAKEN;

    *confidence = saturating_step[taken][*confidence];
    predictor->history = predictor->history << 1 | taken;
    return predicted != taken;
}

static bool missed_target(struct predictor *predictor, u64 address, u64 target)
{
    u64 *last = &predictor->targets[address % PREDICTOR_TARGETS];
    bool missed = *last != target;

    *last = target;
    return missed;
}

bool predictor_missed(struct predictor *predictor, const struct run *run)
{
    enum flow flow = run_last(run)->flow;
    u64 after = run_fall_through(run);

    if (flow == FLOW_CALL || flow == FLOW_INDIRECT_CALL)
        predictor->returns[predictor->depth++ % PREDICTOR_RETURNS] = after;
    switch (flow) {
    case FLOW_CONDITIONAL:
        return missed_direction(predictor, after, run->next != after);
    case FLOW_INDIRECT_JUMP:
    case FLOW_INDIRECT_CALL:
        return missed_target(predictor, after, run->next);
    case FLOW_RETURN:
        return predictor->returns[--predictor->depth % PREDICTOR_RETURNS] != run->next;
    default:
        return false;
    }
}
