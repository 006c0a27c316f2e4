#include "host/export/perf_branches.h"

#include "host/trace/branches.h"

#define FLAG_MISPREDICTED BIT(0)
#define FLAG_PREDICTED    BIT(1)
#define CYCLES_SHIFT      4

/* Only the NMI handler reads them. */
static bool has_branches(const struct trace *trace, const struct trace_event *event)
{
    return trace_has_branches(trace) &&
           (event->kind == EVENT_TIMER || event->kind == EVENT_COUNTER ||
            event->kind == EVENT_IBS_OP || event->kind == EVENT_IBS_FETCH);
}

static u64 sample_type_of(u64 filter)
{
    static const struct {
        u64 ours, perfs;
    } terms[] = {
        {BRANCHES_NEAR, PERF_SAMPLE_BRANCH_ANY},
        {BRANCHES_CALL | BRANCHES_INDIRECT_CALL, PERF_SAMPLE_BRANCH_ANY_CALL},
        {BRANCHES_CALL, PERF_SAMPLE_BRANCH_CALL},
        {BRANCHES_INDIRECT_CALL, PERF_SAMPLE_BRANCH_IND_CALL},
        {BRANCHES_RETURN, PERF_SAMPLE_BRANCH_ANY_RETURN},
        {BRANCHES_INDIRECT_JUMP, PERF_SAMPLE_BRANCH_IND_JUMP},
        {BRANCHES_CONDITIONAL, PERF_SAMPLE_BRANCH_COND},
        {BRANCHES_IN_USER, PERF_SAMPLE_BRANCH_USER},
        {BRANCHES_IN_KERNEL, PERF_SAMPLE_BRANCH_KERNEL},
    };
    u64 type = 0;

    for (size_t i = 0; i < ARRAY_SIZE(terms); i++) {
        if (!(~filter & terms[i].ours)) {
            type |= terms[i].perfs;
            filter &= ~terms[i].ours;
        }
    }
    return type;
}

/* perf2bolt finds nothing in samples that have call chains, and `perf record -b` takes none. */
void perf_branches_describe(const struct export *export, const struct trace_event *event,
                            struct perf_event_attr *attr)
{
    if (!has_branches(export->trace, event))
        return;
    attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
    attr->branch_sample_type = sample_type_of(export->trace->branch_setup.filter);
    if (!export->keeps_call_chains)
        attr->sample_type &= ~(u64)PERF_SAMPLE_CALLCHAIN;
}

void perf_branches_put(struct perf_writer *writer, const struct trace_sample *sample)
{
    struct trace *trace = writer->trace;
    u64 predicted = trace->branch_setup.features & LBR_HAS_MISPREDICTIONS ? FLAG_PREDICTED : 0;

    if (!has_branches(trace, &trace->events[sample->event]))
        return;
    perf_put_u64(&writer->record, sample->branch_count);
    for (size_t age = 0; age < sample->branch_count; age++) {
        struct branch branch = trace_branch(trace, sample, age).raw;

        perf_put_u64(&writer->record, branch.from);
        perf_put_u64(&writer->record, branch.to);
        perf_put_u64(&writer->record, (branch.mispredicted ? FLAG_MISPREDICTED : predicted) |
                                          (u64)branch.cycles << CYCLES_SHIFT);
    }
}
