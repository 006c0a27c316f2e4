#include "host/vpmu/registers.h"

#include <inttypes.h>

#include "host/vpmu/cpu.h"
#include "host/vpmu/ibs/northbridge.h"
#include "host/vpmu/options.h"
#include "host/vpmu/report.h"

#define IBS_HAS_DATA4 BIT(10)

enum {
    LEAST_OP_PERIOD = 0x90
};

static bool has(u64 capability)
{
    return options.profile.ibs & capability;
}

bool ibs_is_first_generation(void)
{
    return !has(IBS_HAS_BRANCH_TARGET);
}

u64 ibs_random(struct ibs *ibs, unsigned width)
{
    ibs->random = ibs->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return ibs->random >> (64 - width);
}

static bool exists(const struct cpu *cpu, u32 index)
{
    (void)cpu;
    switch (index) {
    case IBS_BRANCH_TARGET:
        return has(IBS_HAS_BRANCH_TARGET);
    case IBS_FETCH_EXTENDED:
        return has(IBS_HAS_FETCH_EXTENDED);
    case IBS_OP_DATA4:
        return has(IBS_HAS_DATA4);
    default:
        return options.profile.ibs;
    }
}

static u64 read_register(struct cpu *cpu, u32 index)
{
    const struct ibs *ibs = &cpu->ibs;

    switch (index) {
    case IBS_FETCH_CONTROL:
        return ibs->registers[index] | as_field(ibs->fetch_count / IBS_PERIOD_UNIT, FETCH_COUNT);
    case IBS_OP_CONTROL:
        return ibs->registers[index] | as_field(ibs->op_count, OP_COUNT);
    case IBS_CONTROL:
        return northbridge_ibs_control();
    default:
        return ibs->registers[index];
    }
}

static refusal write_fetch_control(struct ibs *ibs, u64 value)
{
    u64 zen4 = FETCH_L3_MISSES_ONLY | FETCH_OP_CACHE_MISS | FETCH_L3_MISS;

    if (value & ~(BITS(57, 0) | bits_if(!ibs_is_first_generation(), FETCH_L2_MISS) |
                  bits_if(has(IBS_HAS_ZEN4), zen4)))
        return SETS_RESERVED_BITS;
    ibs->registers[IBS_FETCH_CONTROL] = value & ~FETCH_COUNT;
    ibs->fetch_count = field_of(value, FETCH_COUNT) * IBS_PERIOD_UNIT;
    if (value & FETCH_RANDOMISE)
        ibs->fetch_count |= ibs_random(ibs, 4);
    return NULL;
}

static refusal write_op_control(struct cpu *cpu, u64 value)
{
    u64 period = ibs_op_period(value);
    u64 allowed = OP_PERIOD | OP_ENABLE | OP_VALID | OP_COUNTS_OPS | (OP_COUNT & ~OP_COUNT_HIGH) |
                  bits_if(has(IBS_HAS_LONG_PERIOD), OP_PERIOD_HIGH | OP_COUNT_HIGH) |
                  bits_if(has(IBS_HAS_ZEN4), OP_L3_MISSES_ONLY);

    if (value & ~allowed)
        return SETS_RESERVED_BITS;
    /* A period of 0 is the first step of the stop that erratum 420 asks for. */
    if (value & OP_ENABLE && period > 0 && period < LEAST_OP_PERIOD)
        violation(cpu->index, "IBS op sampling is enabled with period %" PRIu64 "; the least is %u",
                  period, LEAST_OP_PERIOD);
    cpu->ibs.registers[IBS_OP_CONTROL] = value & ~OP_COUNT;
    cpu->ibs.op_count = field_of(value, OP_COUNT);
    return NULL;
}

static refusal write_register(struct cpu *cpu, u32 index, u64 value)
{
    switch (index) {
    case IBS_FETCH_CONTROL:
        return write_fetch_control(&cpu->ibs, value);
    case IBS_OP_CONTROL:
        return write_op_control(cpu, value);
    case IBS_CONTROL:
    case IBS_FETCH_EXTENDED:
        return "the register is read-only";
    default:
        cpu->ibs.registers[index] = value;
        return NULL;
    }
}

const struct register_range ibs_registers[] = {
    {"an IBS register", 0xc0011030, IBS_REGISTER_END, exists, read_register, write_register},
    {0},
};
