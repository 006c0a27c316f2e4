#include "host/trace/branches.h"

#include "host/elf/disassembly.h"
#include "host/trace/object_code.h"

static struct instruction instruction_at(struct object *object, u64 address)
{
    return instruction_decode(object_code_at(object, address), address);
}

/* Zen fuses a comparison with the branch after it, and may record the address of the pair. */
static u64 bytes_before_fused_branch(const struct named_branch *branch)
{
    const struct place *from = branch->from, *to = branch->to;

    if (!from || !to || from->object != to->object)
        return 0;

    struct instruction first = instruction_at(from->object, from->address);
    if (first.flow != FLOW_ON)
        return 0;

    struct instruction second = instruction_at(from->object, from->address + first.size);
    return second.flow == FLOW_CONDITIONAL && second.target == to->address ? first.size : 0;
}

struct named_branch trace_branch(struct trace *trace, const struct trace_sample *sample, size_t age)
{
    u64 time = latest_time_of_sample(sample->time);
    struct named_branch branch = {.raw = sample->branches[age]};

    branch.from = trace_place(trace, sample->thread, branch.raw.from, time);
    branch.to = trace_place(trace, sample->thread, branch.raw.to, time);

    u64 fused = trace->branch_setup.design == LBR_AMD_V2 ? bytes_before_fused_branch(&branch) : 0;
    if (fused) {
        branch.raw.from += fused;
        branch.from = object_place(branch.from->object, branch.from->address + fused);
    }
    return branch;
}
