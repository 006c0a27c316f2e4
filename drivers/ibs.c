#include "drivers/ibs.h"

#include "arch/msr.h"
#include "drivers/lapic.h"
#include "drivers/pci.h"

#define MSR_NORTHBRIDGE    0xc001001f
#define MSR_FETCH_CONTROL  0xc0011030 /* its data follows, as does the op sampler's */
#define MSR_OP_CONTROL     0xc0011033
#define MSR_OP_DATA3       (MSR_OP_CONTROL + IBS_OP_DATA3)
#define MSR_IBS_CONTROL    0xc001103a
#define MSR_BRANCH_TARGET  0xc001103b
#define MSR_FETCH_EXTENDED 0xc001103c
#define MSR_OP_DATA4       0xc001103d

#define LVT_OFFSET_VALID BIT(8)
#define LVT_STRIDE       0x10

#define PORTS_REACH_EXTENDED_CONFIG BIT(46)

/* On family 10h, each node's northbridge is a PCI device of bus 0, and this is its function 3. */
#define NODE_COUNT         8
#define PLACE_OF_NODE(n)   ((0x18 + (n)) << 3 | 3)
#define CONFIG_IDS         0x000
#define CONFIG_IBS_CONTROL 0x1cc
#define NORTHBRIDGE_IDS    0x12031022
#define FIRST_FREE_LVT     1 /* 0 is for machine checks */

static bool set_lvt(u32 value)
{
    u64 control;

    if (!msr_try_read(MSR_IBS_CONTROL, &control) || !(control & LVT_OFFSET_VALID))
        return false;
    lapic_write(LAPIC_LVT_EXTENDED + LVT_STRIDE * (u32)bit_field(control, 3, 0), value);
    return true;
}

static void assign_lvt(void)
{
    u64 setting;

    if (!msr_try_read(MSR_NORTHBRIDGE, &setting) ||
        !msr_try_write(MSR_NORTHBRIDGE, setting | PORTS_REACH_EXTENDED_CONFIG))
        return;
    for (u32 node = 0; node < NODE_COUNT; node++) {
        if (pci_config_read(PLACE_OF_NODE(node), CONFIG_IDS) == NORTHBRIDGE_IDS)
            pci_config_write(PLACE_OF_NODE(node), CONFIG_IBS_CONTROL,
                             LVT_OFFSET_VALID | FIRST_FREE_LVT);
    }
    msr_try_write(MSR_NORTHBRIDGE, setting);
}

bool ibs_route_nmi(const struct ibs_caps *caps)
{
    if (caps->errata.lvt_unassigned && !set_lvt(LVT_NMI))
        assign_lvt();
    return set_lvt(LVT_NMI);
}

void ibs_mask_nmi(void)
{
    set_lvt(LVT_MASKED | LVT_NMI);
}

static void arm_op(const struct ibs_caps *caps, struct ibs_arming arming, union ibs_op_control last)
{
    union ibs_op_control control = ibs_op_control_for(arming.period);

    control.enable = true;
    control.counts_ops = arming.counts_ops;
    control.l3_miss_only = arming.l3_misses_only;
    if (arming.randomise && caps->writable_count)
        control.count_low = last.count_low;
    if (caps->errata.e718)
        msr_write(MSR_OP_DATA3, 0);
    msr_write(MSR_OP_CONTROL, control.raw);
}

static void arm_fetch(const struct ibs_caps *caps, struct ibs_arming arming)
{
    union ibs_fetch_control control = {
        .period = (u16)(arming.period / IBS_PERIOD_STEP),
        .randomise = arming.randomise,
        .l3_miss_only = arming.l3_misses_only,
    };

    if (caps->errata.fetch_count_sticks)
        msr_write(MSR_FETCH_CONTROL, control.raw);
    control.enable = true;
    msr_write(MSR_FETCH_CONTROL, control.raw);
}

void ibs_arm(const struct ibs_caps *caps, enum ibs_sampler sampler, struct ibs_arming arming,
             u64 last_control)
{
    if (sampler == IBS_OP)
        arm_op(caps, arming, (union ibs_op_control){last_control});
    else
        arm_fetch(caps, arming);
}

static size_t read_following(u32 control_msr, u64 *values, size_t count)
{
    for (u32 i = 1; i < count; i++)
        values[i] = msr_read(control_msr + i);
    return count;
}

static size_t read_op(const struct ibs_caps *caps, u64 *values)
{
    union ibs_op_control control = {values[IBS_OP_CONTROL] = msr_read(MSR_OP_CONTROL)};

    if (!control.valid)
        return 0;

    size_t count = read_following(MSR_OP_CONTROL, values, IBS_OP_BASIC_COUNT);
    if (caps->branch_target)
        values[count++] = msr_read(MSR_BRANCH_TARGET);
    if (caps->data4)
        values[count++] = msr_read(MSR_OP_DATA4);
    return count;
}

static size_t read_fetch(const struct ibs_caps *caps, u64 *values)
{
    union ibs_fetch_control control = {values[IBS_FETCH_CONTROL] = msr_read(MSR_FETCH_CONTROL)};

    if (!control.valid)
        return 0;

    size_t count = read_following(MSR_FETCH_CONTROL, values, IBS_FETCH_BASIC_COUNT);
    if (caps->fetch_refill_latency)
        values[count++] = msr_read(MSR_FETCH_EXTENDED);
    return count;
}

size_t ibs_read(const struct ibs_caps *caps, enum ibs_sampler sampler, u64 values[IBS_MAX_VALUES])
{
    return sampler == IBS_OP ? read_op(caps, values) : read_fetch(caps, values);
}

static bool stop_op(const struct ibs_caps *caps)
{
    union ibs_op_control control = {msr_read(MSR_OP_CONTROL)};

    if (caps->errata.e420 && control.enable)
        msr_write(MSR_OP_CONTROL, (union ibs_op_control){.enable = true}.raw);
    msr_write(MSR_OP_CONTROL, 0);
    return control.valid;
}

static bool stop_fetch(const struct ibs_caps *caps)
{
    union ibs_fetch_control control = {msr_read(MSR_FETCH_CONTROL)};

    if (caps->errata.e420 && control.enable)
        msr_write(MSR_FETCH_CONTROL, (union ibs_fetch_control){.enable = true}.raw);
    msr_write(MSR_FETCH_CONTROL, 0);
    return control.valid;
}

bool ibs_stop(const struct ibs_caps *caps, enum ibs_sampler sampler)
{
    return sampler == IBS_OP ? stop_op(caps) : stop_fetch(caps);
}
