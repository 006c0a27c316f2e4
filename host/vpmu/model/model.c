#include "host/vpmu/model/model.h"

#include <string.h>

#include "host/vpmu/model/state.h"
#include "host/vpmu/report.h"

void model_adopt_settings(struct cpu *cpu)
{
    if (!cpu->model) {
        cpu->model = allocate(1, sizeof(struct model));
        cpu->model->cpu = cpu;
        cpu->model->caches = memory_create_caches(cpu->index);
        tlbs_create(&cpu->model->tlbs);
        model_flush_tlbs(cpu); /* zeroed, every known line would be line 0 */
    }
    cpu->model->retired_at = cpu_now(cpu);
    cpu->model->accessor.index = NO_INSTRUCTION;
    cpu->model->access_count = 0;
}

OUT_OF_LINE void model_flush_tlbs(struct cpu *cpu)
{
    struct model *model = cpu->model;

    if (!model || model->tlbs.is_empty)
        return;
    tlbs_flush(&model->tlbs);
    memset(model->recent_code, 0, sizeof(model->recent_code));
    memset(model->known_lines, UINT8_MAX, sizeof(model->known_lines));
}

OUT_OF_LINE ALL_INLINE static void look_up_code(struct cpu *cpu, u64 address)
{
    struct tlbs *tlbs = &cpu->model->tlbs;
    struct lookup lookup = {
        .linear = address,
        .translation = tlbs_translate(tlbs, &tlbs->instructions, cpu->guest, address),
    };

    lookup.source = memory_fetch(cpu->model->caches, lookup.translation.physical);
    model_wait_for(cpu, &cpu->model->of_fetches, &lookup);
    ibs_see_fetch(cpu, &lookup);
}

void model_fetch(struct cpu *cpu, u64 start, u64 end)
{
    u64 line = start >> LINE_SHIFT, address = start;

    do {
        u64 *recent = &cpu->model->recent_code[line % L1_SETS];

        cpu->events[EVENT_FETCHES]++;
        if (*recent != line || cpu->ibs.registers[IBS_FETCH_CONTROL] & FETCH_ENABLE) {
            *recent = line;
            look_up_code(cpu, address);
        }
        address = ++line << LINE_SHIFT;
    } while (line <= (end - 1) >> LINE_SHIFT);
}

bool model_fetch_again(struct cpu *cpu, u64 start, u64 end)
{
    const u64 *recent = cpu->model->recent_code;
    u64 first = start >> LINE_SHIFT, last = (end - 1) >> LINE_SHIFT;

    if (!usually(end - start <= BIT(LINE_SHIFT)) || !usually(recent[first % L1_SETS] == first) ||
        !usually(recent[last % L1_SETS] == last))
        return false;
    cpu->events[EVENT_FETCHES] += last - first + 1;
    return true;
}

/* `after` is the address that follows the instruction. True if it was mispredicted. */
static bool follow_branch(struct cpu *cpu, enum flow flow, u64 after, u64 target)
{
    struct model *model = cpu->model;
    bool missed = false;

    if (usually(flow == FLOW_CONDITIONAL)) {
        missed = predictor_missed_direction(&model->predictor, after, target != after);
        model->branches[FLOW_CONDITIONAL][target != after][missed]++;
    } else if (flow != FLOW_NEXT && flow != FLOW_SOFTWARE_INTERRUPT) {
        missed = predictor_missed_target(&model->predictor, flow, after, target);
        model->branches[flow][true][missed]++;
    }
    /* No branch here, which the host would mispredict. */
    cpu->events[EVENT_CYCLES] += (u64)missed * MISPREDICTION_CYCLES;
    return missed;
}

void model_end_block(struct cpu *cpu, enum flow flow, u64 end, u64 next)
{
    cpu->model->accessor.index = NO_INSTRUCTION;
    follow_branch(cpu, flow, end, next);
}

void model_retire(struct cpu *cpu, const struct run *run)
{
    struct model *model = cpu->model;
    struct modelled_run modelled = {run, model->accesses, .access_count = data_retire(cpu, run)};
    u64 after = run_fall_through(run);

    model_fetch(cpu, run_address(run, run->first), after);
    modelled.mispredicted = follow_branch(cpu, run_last(run)->flow, after, run->next);
    modelled.cycles = cpu_now(cpu) - model->retired_at;
    if (ibs_is_enabled(&cpu->ibs))
        ibs_see_run(cpu, &modelled);
    if (cpu->lbr.is_on)
        lbr_see_run(cpu, &modelled);
    if (cpu->pebs.counters)
        pebs_see_run(cpu, &modelled);
    model->retired_at = cpu_now(cpu);
}
