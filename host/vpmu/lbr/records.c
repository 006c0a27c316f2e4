/* Which branches are recorded, and how. */
#include "host/vpmu/cpu.h"
#include "host/vpmu/model/predictor.h"
#include "host/vpmu/options.h"
#include "host/vpmu/report.h"

#define DEBUG_RECORD_BRANCHES BIT(0)
#define DEBUG_FREEZE_BRANCHES BIT(11)
#define STATUS_FROZEN         BIT(58)

#define MISPREDICTED      BIT(63)
#define FROM_BESIDE_FLAGS BITS(60, 0)
#define INFO_CYCLES       BITS(15, 0)
#define INFO_TYPE         BITS(59, 56)
#define INFO_HAS_CYCLES   BIT(60)
#define AMD_TO_IS_VALID   BIT(63)

#define HIDDEN_ADDRESS UINT64_MAX

/* Each kind's bit in LBR_SELECT and in LBR_CTL, and its type in LBR_INFO. */
static const struct {
    u8 select, control, type;
} kinds[] = {
    [FLOW_CONDITIONAL] = {2, 16, 0},   [FLOW_JUMP] = {7, 17, 2}, [FLOW_INDIRECT_JUMP] = {6, 18, 1},
    [FLOW_INDIRECT_CALL] = {4, 20, 3}, [FLOW_CALL] = {3, 19, 4}, [FLOW_RETURN] = {5, 21, 5},
    [FLOW_FAR] = {8, 22, 8},
};

struct taken_branch {
    enum flow flow;
    u64 from, to, cycle;
    bool from_user, to_user;
    bool mispredicted, is_to_next;
};

static bool is_enabled(const struct cpu *cpu)
{
    switch (lbr_style()) {
    case LBR_ABSENT:
        return false;
    case LBR_ARCHITECTURAL:
        return cpu->lbr.control & LBR_CTL_ON;
    case LBR_AMD:
        return cpu->lbr.control & AMD_LBR_ON;
    default:
        return cpu->counters.debug_control & DEBUG_RECORD_BRANCHES;
    }
}

void lbr_adopt_settings(struct cpu *cpu)
{
    bool is_on = is_enabled(cpu);

    if (is_on && cpu->pt.is_triggered && lbr_style() != LBR_ARCHITECTURAL) {
        violation(cpu->index, "this part records no branches while Intel PT is on");
        cpu->counters.debug_control &= ~DEBUG_RECORD_BRANCHES;
        is_on = false;
    }
    if (!cpu->lbr.is_on)
        cpu->lbr.recorded_at = 0;
    cpu->lbr.is_on = is_on;
}

/* The Ryzen that the model plays cannot freeze. */
void lbr_see_pmi(struct cpu *cpu)
{
    if (!(cpu->counters.debug_control & DEBUG_FREEZE_BRANCHES) || lbr_style() == LBR_AMD)
        return;
    if (options.profile.version >= 4) {
        cpu->counters.global_status |= STATUS_FROZEN;
    } else {
        cpu->counters.debug_control &= ~DEBUG_RECORD_BRANCHES;
        cpu->lbr.is_on = false;
    }
}

static bool takes_ring(const struct lbr *lbr, bool is_user)
{
    if (lbr_style() == LBR_ARCHITECTURAL)
        return lbr->control & (is_user ? LBR_CTL_USER : LBR_CTL_KERNEL);
    return !(lbr->select & (is_user ? SELECT_NO_USER : SELECT_NO_KERNEL));
}

static bool takes_kind(const struct lbr *lbr, enum flow flow)
{
    if (lbr_style() == LBR_ARCHITECTURAL)
        return lbr->control & BIT(kinds[flow].control);
    return !(lbr->select & BIT(kinds[flow].select));
}

static struct lbr_entry entry_for(const struct lbr *lbr, const struct taken_branch *branch)
{
    u64 missed = bits_if(branch->mispredicted, MISPREDICTED);
    u64 cycles = bits_if(lbr->recorded_at, lesser(branch->cycle - lbr->recorded_at, INFO_CYCLES));

    switch (lbr_style()) {
    case LBR_WITH_INFO:
        return (struct lbr_entry){branch->from, branch->to, missed | cycles};
    case LBR_ARCHITECTURAL:
        return (struct lbr_entry){
            takes_ring(lbr, branch->from_user) ? branch->from : HIDDEN_ADDRESS, branch->to,
            missed | cycles | bits_if(lbr->recorded_at, INFO_HAS_CYCLES) |
                as_field(kinds[branch->flow].type, INFO_TYPE)};
    case LBR_AMD:
        return (struct lbr_entry){(branch->from & ~MISPREDICTED) | missed,
                                  (branch->to & FROM_BESIDE_FLAGS) | AMD_TO_IS_VALID, 0};
    default:
        return (struct lbr_entry){(branch->from & FROM_BESIDE_FLAGS) | missed, branch->to, 0};
    }
}

/* The ring in which a branch ends decides whether it is recorded. */
static void record(struct cpu *cpu, const struct taken_branch *branch)
{
    struct lbr *lbr = &cpu->lbr;
    bool is_stack = lbr_style() == LBR_ARCHITECTURAL ? lbr->control & LBR_CTL_CALL_STACK
                                                     : lbr->select & SELECT_CALL_STACK;

    if (cpu->counters.global_status & STATUS_FROZEN) {
        lbr->recorded_at = 0;
        return;
    }
    if (!takes_ring(lbr, branch->to_user) || !takes_kind(lbr, branch->flow))
        return;
    if (is_stack && branch->flow == FLOW_RETURN) {
        *lbr_entry(lbr, 0) = (struct lbr_entry){0};
        lbr->top = (lbr->top - 1) & (lbr->depth - 1);
    } else if (!is_stack || branch->flow != FLOW_CALL || !branch->is_to_next) {
        lbr->top = (lbr->top + 1) & (lbr->depth - 1);
        *lbr_entry(lbr, 0) = entry_for(lbr, branch);
        lbr->recorded_at = branch->cycle;
    }
}

void lbr_see_run(struct cpu *cpu, const struct modelled_run *modelled)
{
    const struct run *run = modelled->run;
    enum flow flow = run_last(run)->flow;

    if (flow == FLOW_SOFTWARE_INTERRUPT || !run_ends_in_taken_branch(run))
        return;
    record(cpu,
           &(struct taken_branch){
               .flow = flow,
               .from = run_address(run, run->end - 1),
               .to = run->next,
               /* The price of a misprediction is paid by the block that follows. */
               .cycle = cpu_now(cpu) - bits_if(modelled->mispredicted, MISPREDICTION_CYCLES),
               .from_user = cpu->in_user_mode,
               .to_user = flow == FLOW_FAR ? guest_in_user_mode(cpu->guest) : cpu->in_user_mode,
               .mispredicted = modelled->mispredicted,
               .is_to_next = run->next == run_fall_through(run),
           });
}

void lbr_see_interrupt(struct cpu *cpu, u64 from)
{
    record(cpu, &(struct taken_branch){.flow = FLOW_FAR,
                                       .from = from,
                                       .to = cpu->guest->rip,
                                       .cycle = cpu_now(cpu),
                                       .from_user = cpu->in_user_mode});
}
