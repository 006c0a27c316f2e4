#include "drivers/tuning/speed.h"

#include "arch/msr.h"
#include "drivers/tuning/parts.h"
#include "lib/format.h"

#define MSR_PLATFORM_INFO    0xce
#define MSR_PERF_CTL         0x199
#define MSR_POWER_MANAGEMENT 0x1aa
#define MSR_TURBO_RATIOS     0x1ad
#define MSR_HWP_ENABLE       0x770
#define MSR_HWP_RANGE        0x771
#define MSR_HWP_REQUEST      0x774
#define MSR_AMD_HWCR         0xc0010015
#define MSR_PSTATE_LIMIT     0xc0010061
#define MSR_PSTATE_REQUEST   0xc0010062
#define MSR_PSTATE_0         0xc0010064
#define MSR_CPPC_RANGE       0xc00102b0
#define MSR_CPPC_ENABLE      0xc00102b1
#define MSR_CPPC_REQUEST     0xc00102b3

#define LEAF_POWER     0x6
#define HAS_TURBO      BIT(1)
#define HAS_HWP        BIT(7)
#define LEAF_AMD_POWER 0x80000007
#define HAS_PSTATES    BIT(7)
#define HAS_BOOST      BIT(9)
#define LEAF_AMD_SIZES 0x80000008
#define HAS_CPPC       BIT(27)

#define MISC_SPEEDSTEP     BIT(16)
#define FIRMWARE_IN_CHARGE (BIT(8) | BIT(18))
#define PERF_CTL_RATIO     0xff00
#define PERF_CTL_NO_TURBO  BIT(32)
#define HWP_FROM_PACKAGE   BIT(42)
#define HWCR_NO_BOOST      BIT(25)
#define PSTATE_NUMBER      0x7
#define PSTATE_VALID       BIT(63)
#define PSTATE_COUNT       8
#define IS_ENABLED         BIT(0)

/* The least, most and desired level, a byte each. Their order differs between HWP and CPPC. */
#define THREE_LEVELS  0xffffff
#define IN_EACH_LEVEL 0x010101

#define BUS_MHZ     100
#define KHZ_PER_MHZ 1000

#define give_up(plan, ...)                                                                         \
    (format_text((plan)->obstacle, sizeof((plan)->obstacle), __VA_ARGS__), false)

static u64 read_or_zero(u32 msr)
{
    u64 value;

    return msr_try_read(msr, &value) ? value : 0;
}

static struct msr_edit pin_level(u32 msr, u64 level, u64 bits_to_clear)
{
    return (struct msr_edit){msr, .mask = THREE_LEVELS | bits_to_clear,
                             .bits = level * IN_EACH_LEVEL};
}

static bool plan_hwp(struct speed_plan *plan, u32 step_khz, enum speed speed)
{
    u64 range = read_or_zero(MSR_HWP_RANGE), level = bit_field(range, 7, 0);

    if (speed != SPEED_MAX) {
        if (!step_khz)
            return give_up(plan, "firmware has turned HWP on, and its unit on this part is "
                                 "unknown; use max, or turn Speed Shift off");
        level = MIN(level, (plan->mhz * KHZ_PER_MHZ + step_khz - 1) / step_khz);
    }
    plan->request = pin_level(MSR_HWP_REQUEST, level, HWP_FROM_PACKAGE);
    return true;
}

static bool plan_intel(struct speed_plan *plan, const struct cpuid_table *cpuid, enum speed speed,
                       u64 mhz)
{
    struct part_design design = part_design_of(cpuid);
    u32 features = cpuid_get(cpuid, LEAF_POWER, 0).eax;
    u64 info = read_or_zero(MSR_PLATFORM_INFO);
    u64 lowest = bit_field(info, 47, 40), base = bit_field(info, 15, 8);
    u64 turbo = features & HAS_TURBO ? bit_field(read_or_zero(MSR_TURBO_RATIOS), 7, 0) : 0;
    u64 highest = MAX(base, turbo);

    if (!lowest || !base)
        return give_up(plan, "the processor does not state its clock ratios");
    if (design.clock == CLOCK_XEON && read_or_zero(MSR_POWER_MANAGEMENT) & FIRMWARE_IN_CHARGE)
        return give_up(plan, "firmware controls the clock; give that to the OS in its settings");
    if (speed == SPEED_FIXED &&
        (mhz % BUS_MHZ || mhz < lowest * BUS_MHZ || mhz > highest * BUS_MHZ))
        return give_up(plan, "this processor offers %lu to %lu MHz, in steps of %d",
                       lowest * BUS_MHZ, highest * BUS_MHZ, BUS_MHZ);

    plan->mhz = speed == SPEED_FIXED ? mhz : base * BUS_MHZ;
    if (features & HAS_HWP && read_or_zero(MSR_HWP_ENABLE) & IS_ENABLED)
        return plan_hwp(plan, design.hwp_step_khz, speed);
    if (!(read_or_zero(MSR_MISC_ENABLE) & MISC_SPEEDSTEP))
        return give_up(plan, "SpeedStep is off; turn it on in the firmware's settings");

    u64 ratio = speed == SPEED_MAX ? highest : plan->mhz / BUS_MHZ;

    plan->request = (struct msr_edit){MSR_PERF_CTL, .mask = PERF_CTL_RATIO | PERF_CTL_NO_TURBO,
                                      .bits = ratio << 8};
    return true;
}

/* 0 for a state that is not defined. */
static u64 mhz_of_pstate(enum clock_design design, u32 number)
{
    u64 state = read_or_zero(MSR_PSTATE_0 + number), divisor = bit_field(state, 13, 8);

    if (!(state & PSTATE_VALID))
        return 0;
    if (design == CLOCK_K10)
        return 100 * (bit_field(state, 5, 0) + 16) >> bit_field(state, 8, 6);
    if (design == CLOCK_ZEN5)
        return 5 * bit_field(state, 11, 0);
    return divisor ? 200 * bit_field(state, 7, 0) / divisor : 0;
}

static bool plan_pstate(struct speed_plan *plan, enum clock_design design)
{
    u64 slowest = bit_field(read_or_zero(MSR_PSTATE_LIMIT), 6, 4);
    char offers[PSTATE_COUNT * sizeof(", 99999")] = "";
    size_t length = 0;

    for (u32 number = 0; number <= slowest; number++) {
        u64 mhz = mhz_of_pstate(design, number);

        if (mhz == plan->mhz) {
            plan->request =
                (struct msr_edit){MSR_PSTATE_REQUEST, .mask = PSTATE_NUMBER, .bits = number};
            return true;
        }
        if (mhz)
            length += format_text(offers + length, sizeof(offers) - length, "%s%lu",
                                  length ? ", " : "", mhz);
    }
    return give_up(plan, "this processor offers %s MHz", offers);
}

/* CPPC's levels have no unit, but the nominal one is state 0's frequency. */
static bool plan_cppc(struct speed_plan *plan, enum speed speed, u64 base_mhz)
{
    u64 range = read_or_zero(MSR_CPPC_RANGE);
    u64 nominal = bit_field(range, 23, 16), highest = bit_field(range, 31, 24);

    if (!nominal)
        return give_up(plan, "firmware has turned CPPC on, and it states no levels");

    u64 lowest_mhz = MAX(bit_field(range, 7, 0), 1) * base_mhz / nominal;

    if (plan->mhz < lowest_mhz || plan->mhz > base_mhz)
        return give_up(plan, "this processor offers %lu to %lu MHz", lowest_mhz, base_mhz);

    u64 level = (plan->mhz * nominal + base_mhz / 2) / base_mhz;

    plan->request = pin_level(MSR_CPPC_REQUEST, speed == SPEED_MAX ? highest : level, 0);
    return true;
}

static bool plan_amd(struct speed_plan *plan, const struct cpuid_table *cpuid, enum speed speed,
                     u64 mhz)
{
    enum clock_design design = part_design_of(cpuid).clock;
    u32 features = cpuid_get(cpuid, LEAF_AMD_POWER, 0).edx;
    u64 base_mhz = features & HAS_PSTATES ? mhz_of_pstate(design, 0) : 0;

    if (!base_mhz)
        return give_up(plan, "it has no P-states; turn Cool'n'Quiet on in the firmware's settings");
    /* Its boosted states come first among the definitions, and no MSR says how many they are. */
    if (design == CLOCK_K10 && features & HAS_BOOST)
        return give_up(plan, "the P-states of a K10 with Turbo Core are not known");

    plan->mhz = speed == SPEED_FIXED ? mhz : base_mhz;
    if (features & HAS_BOOST)
        plan->boost = (struct msr_edit){MSR_AMD_HWCR, .mask = HWCR_NO_BOOST,
                                        .bits = speed == SPEED_MAX ? 0 : HWCR_NO_BOOST};
    if (cpuid_get(cpuid, LEAF_AMD_SIZES, 0).ebx & HAS_CPPC &&
        read_or_zero(MSR_CPPC_ENABLE) & IS_ENABLED)
        return plan_cppc(plan, speed, base_mhz);
    return plan_pstate(plan, design);
}

bool speed_plan(struct speed_plan *plan, const struct cpuid_table *cpuid, enum speed speed, u64 mhz)
{
    *plan = (struct speed_plan){0};
    return cpuid_identity(cpuid).vendor == VENDOR_INTEL ? plan_intel(plan, cpuid, speed, mhz)
                                                        : plan_amd(plan, cpuid, speed, mhz);
}
