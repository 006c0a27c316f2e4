/* IBS fetch sampling. */
#include "host/vpmu/cpu.h"
#include "host/vpmu/options.h"

enum {
    HIT_LATENCY = 4
};

static u64 page_size_code(unsigned page_shift)
{
    return page_shift == PAGE_SHIFT_1G ? 2 : page_shift == PAGE_SHIFT_2M;
}

static u64 describe(const struct lookup *fetch)
{
    enum tlb_result tlb = fetch->translation.result;
    bool is_zen4 = options.profile.ibs & IBS_HAS_ZEN4;

    return FETCH_VALID | FETCH_COMPLETED | FETCH_PHYSICAL_VALID |
           as_field(HIT_LATENCY + lookup_latency(fetch), FETCH_LATENCY) |
           as_field(page_size_code(fetch->translation.page_shift), FETCH_PAGE_SIZE) |
           bits_if(tlb != TLB_L1_HIT, FETCH_L1_TLB_MISS) |
           bits_if(tlb == TLB_WALK, FETCH_L2_TLB_MISS) |
           bits_if(fetch->source > FROM_L1, FETCH_L1_MISS | bits_if(is_zen4, FETCH_OP_CACHE_MISS)) |
           bits_if(fetch->source > FROM_L2 && !ibs_is_first_generation(), FETCH_L2_MISS) |
           bits_if(fetch->source > FROM_PEER && is_zen4, FETCH_L3_MISS);
}

void ibs_see_fetch(struct cpu *cpu, const struct lookup *fetch)
{
    struct ibs *ibs = &cpu->ibs;
    u64 control = ibs->registers[IBS_FETCH_CONTROL];
    u64 period = field_of(control, FETCH_PERIOD) * IBS_PERIOD_UNIT;

    if ((control & (FETCH_ENABLE | FETCH_VALID)) != FETCH_ENABLE || period == 0 ||
        ++ibs->fetch_count < period)
        return;
    if (control & FETCH_L3_MISSES_ONLY && fetch->source <= FROM_PEER) {
        ibs->fetch_count = ibs_random(ibs, 4);
        return;
    }
    control &= FETCH_PERIOD | FETCH_ENABLE | FETCH_RANDOMISE | FETCH_L3_MISSES_ONLY;
    ibs->registers[IBS_FETCH_CONTROL] = control | describe(fetch);
    ibs->registers[IBS_FETCH_LINEAR] = fetch->linear;
    ibs->registers[IBS_FETCH_PHYSICAL] = fetch->translation.physical;
    ibs->registers[IBS_FETCH_EXTENDED] = tlb_latency(fetch->translation.result);
    apic_raise(cpu, SOURCE_IBS);
}
