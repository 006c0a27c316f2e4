/* The requests for a clock, what comes of them, and APERF and MPERF, which show it. */
#include "host/vpmu/power/power.h"

#include <time.h>
#include <x86intrin.h>

#include "host/vpmu/cpu.h"
#include "host/vpmu/cpuid.h"
#include "host/vpmu/options.h"
#include "host/vpmu/registers.h"

#define PLATFORM_BASE    BITS(15, 8)
#define PLATFORM_LOWEST  BITS(47, 40)
#define CONTROL_RATIO    BITS(15, 8)
#define CONTROL_NO_TURBO BIT(32)
#define HWP_MOST         BITS(15, 8)
#define HWP_FIELDS       BITS(23, 0)
#define CPPC_MOST        BITS(7, 0)
#define CPPC_FIELDS      BITS(31, 0)
#define HWCR_SMM_LOCK    BIT(0)
#define HWCR_TSC_AT_P0   BIT(24)
#define HWCR_NO_BOOST    BIT(25)
#define STATE_SLOWEST    BITS(6, 4)
#define STATE_VALID      BIT(63)
#define THERMAL_NOW      BIT(0)
#define THERMAL_STICKY   BIT(1)
#define THERMAL_LOGS     0xaaa

enum {
    BUS_MHZ = 100,
    LOWEST_RATIO = 8,
    TURBO_RATIO = 35,
    ALDER_LAKE_STEP_KHZ = 78741,
    LUNAR_LAKE_STEP_KHZ = 86957,
    ZEN_BOOST_MHZ = 4400,
    CPPC_MHZ_A_LEVEL = 25,
    CPPC_LOWEST = 16,
    STATE_COUNT = 3,
    LONGEST_READING = 100000, /* in TSC ticks */
};

/* The multiplier and the divisor of each, and the frequency that they make. */
static const struct state {
    u64 definition;
    unsigned mhz;
} k10_states[STATE_COUNT] = {{0x0e, 3000}, {0x07, 2300}, {0x40, 800}},
  zen_states[STATE_COUNT] = {{0x890, 3600}, {0xa8c, 2800}, {0xc84, 2200}};

static const struct profile *const profile = &options.profile;

bool power_is_modern_intel(const struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return profile->vendor == VENDOR_INTEL && profile->version >= 3;
}

bool power_is_zen(const struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return profile->core.design == CORE_ZEN;
}

static bool on_amd(const struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return profile->vendor == VENDOR_AMD;
}

static bool has_hwp(const struct cpu *cpu, u32 index)
{
    return options.hwp_is_on && power_is_modern_intel(cpu, index);
}

static bool has_cppc(const struct cpu *cpu, u32 index)
{
    return options.hwp_is_on && power_is_zen(cpu, index);
}

static bool has_feedback(const struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return profile->version > 0;
}

static const struct state *states(void)
{
    return profile->core.design == CORE_ZEN ? zen_states : k10_states;
}

static u64 clamp(u64 value, u64 least, u64 most)
{
    return value < least ? least : lesser(value, most);
}

static u64 hwp_step_khz(const struct cpu *cpu)
{
    if (!cpu_is_performance_core(cpu))
        return (u64)BUS_MHZ * 1000;
    return profile->core.design == CORE_LION_COVE ? LUNAR_LAKE_STEP_KHZ : ALDER_LAKE_STEP_KHZ;
}

static u64 hwp_level_of(const struct cpu *cpu, u64 ratio)
{
    return (ratio * BUS_MHZ * 1000 + hwp_step_khz(cpu) - 1) / hwp_step_khz(cpu);
}

/* Left to choose, the part takes the most that it may. */
static u64 intel_mhz(const struct cpu *cpu)
{
    const struct power *power = &cpu->power;
    u64 ratio = field_of(power->request, CONTROL_RATIO);

    if (has_hwp(cpu, 0))
        ratio = field_of(power->levels, HWP_MOST) * hwp_step_khz(cpu) / 1000 / BUS_MHZ;
    else if (power->request & CONTROL_NO_TURBO)
        ratio = lesser(ratio, CORE_TO_BUS_RATIO);
    return clamp(ratio, LOWEST_RATIO, TURBO_RATIO) * BUS_MHZ;
}

static u64 amd_mhz(const struct cpu *cpu)
{
    const struct power *power = &cpu->power;
    bool boosts = power_is_zen(cpu, 0) && !(power->hwcr & HWCR_NO_BOOST);
    u64 most = boosts ? ZEN_BOOST_MHZ : states()->mhz;

    if (has_cppc(cpu, 0))
        return CPPC_MHZ_A_LEVEL *
               clamp(field_of(power->levels, CPPC_MOST), CPPC_LOWEST, most / CPPC_MHZ_A_LEVEL);
    return power->request ? states()[power->request].mhz : most;
}

struct moment {
    u64 ticks;
    double microseconds;
};

static struct moment loaded;

static struct moment present_moment(void)
{
    for (;;) {
        struct timespec time;
        u64 ticks = __rdtsc();

        clock_gettime(CLOCK_MONOTONIC, &time);
        if (__rdtsc() - ticks < LONGEST_READING)
            return (struct moment){ticks, (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3};
    }
}

__attribute__((constructor)) static void note_loading(void)
{
    loaded = present_moment();
}

/* The guest's TSC is the host's, and MPERF has to run at its rate. */
static double tsc_mhz(void)
{
    struct moment now = present_moment();

    return (double)(now.ticks - loaded.ticks) / (now.microseconds - loaded.microseconds);
}

static bool is_held_back(const struct cpu *cpu)
{
    return options.throttle_mhz && cpu->power.mhz > options.throttle_mhz;
}

/* Accounts for the cycles so far at the old clock, and then takes up the present request. */
static void settle(struct cpu *cpu)
{
    struct power *power = &cpu->power;

    power->nominal_cycles +=
        (double)(cpu_now(cpu) - power->cycles_seen) * tsc_mhz() / power_mhz(cpu);
    power->cycles_seen = cpu_now(cpu);
    for (size_t i = 0; i < COUNT_OF(power->thermal); i++)
        power->thermal[i] |= bits_if(is_held_back(cpu), THERMAL_STICKY);
    power->mhz = (unsigned)(on_amd(cpu, 0) ? amd_mhz(cpu) : intel_mhz(cpu));
}

unsigned power_mhz(const struct cpu *cpu)
{
    return is_held_back(cpu) ? options.throttle_mhz : cpu->power.mhz;
}

void power_reset(struct cpu *cpu)
{
    struct power *power = &cpu->power;

    power->hwcr = HWCR_TSC_AT_P0;
    if (on_amd(cpu, 0)) {
        power->levels = CPPC_MOST;
        power->mhz = (unsigned)amd_mhz(cpu);
    } else {
        power->request = as_field(CORE_TO_BUS_RATIO, CONTROL_RATIO);
        power->levels = HWP_MOST | 1;
        power->mhz = (unsigned)intel_mhz(cpu);
    }
}

static refusal store_request(struct cpu *cpu, u64 *destination, u64 value, u64 allowed)
{
    refusal why = store_if_allowed(destination, value, allowed);

    settle(cpu);
    return why;
}

static u64 read_feedback(struct cpu *cpu, u32 index)
{
    settle(cpu);
    return index ? cpu_now(cpu) : (u64)cpu->power.nominal_cycles;
}

static u64 read_platform_info(struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return as_field(CORE_TO_BUS_RATIO, PLATFORM_BASE) | as_field(LOWEST_RATIO, PLATFORM_LOWEST);
}

static u64 read_turbo_ratios(struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return TURBO_RATIO * UINT64_C(0x01010101);
}

static u64 read_request(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->power.request;
}

static refusal write_ratio(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    return store_request(cpu, &cpu->power.request, value, CONTROL_RATIO | CONTROL_NO_TURBO);
}

static refusal write_state_number(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    if (value >= STATE_COUNT)
        return "this part has no such P-state";
    return store_request(cpu, &cpu->power.request, value, UINT64_MAX);
}

static u64 read_enabled(struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return 1;
}

static u64 read_hwp_range(struct cpu *cpu, u32 index)
{
    (void)index;
    return hwp_level_of(cpu, TURBO_RATIO) | hwp_level_of(cpu, CORE_TO_BUS_RATIO) << 8 |
           hwp_level_of(cpu, LOWEST_RATIO) << 16 | BIT(24);
}

static u64 read_cppc_range(struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return CPPC_LOWEST | CPPC_LOWEST << 8 | (u64)zen_states->mhz / CPPC_MHZ_A_LEVEL << 16 |
           (u64)ZEN_BOOST_MHZ / CPPC_MHZ_A_LEVEL << 24;
}

static u64 read_levels(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->power.levels;
}

static refusal write_levels(struct cpu *cpu, u32 index, u64 value)
{
    return store_request(cpu, &cpu->power.levels, value,
                         on_amd(cpu, index) ? CPPC_FIELDS : HWP_FIELDS);
}

static u64 read_hwcr(struct cpu *cpu, u32 index)
{
    (void)index;
    return cpu->power.hwcr;
}

static refusal write_hwcr(struct cpu *cpu, u32 index, u64 value)
{
    if (value & HWCR_SMM_LOCK)
        return "only a reset would clear SmmLock";
    return store_request(cpu, &cpu->power.hwcr, value,
                         ~bits_if(!power_is_zen(cpu, index), HWCR_NO_BOOST));
}

static u64 read_state_limit(struct cpu *cpu, u32 index)
{
    (void)cpu, (void)index;
    return as_field(STATE_COUNT - 1, STATE_SLOWEST);
}

static u64 read_state(struct cpu *cpu, u32 index)
{
    (void)cpu;
    return index < STATE_COUNT ? STATE_VALID | states()[index].definition : 0;
}

static u64 thermal_status(struct cpu *cpu, bool of_package)
{
    settle(cpu);
    return cpu->power.thermal[of_package] | bits_if(is_held_back(cpu), THERMAL_NOW);
}

/* A 0 clears a sticky bit, and a 1 leaves it. */
static refusal clear_thermal_status(struct cpu *cpu, bool of_package, u64 value)
{
    if (value & ~(u64)THERMAL_LOGS)
        return SETS_RESERVED_BITS;
    cpu->power.thermal[of_package] &= value;
    return NULL;
}

static u64 read_core_thermal(struct cpu *cpu, u32 index)
{
    (void)index;
    return thermal_status(cpu, false);
}

static u64 read_package_thermal(struct cpu *cpu, u32 index)
{
    (void)index;
    return thermal_status(cpu, true);
}

static refusal write_core_thermal(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    return clear_thermal_status(cpu, false, value);
}

static refusal write_package_thermal(struct cpu *cpu, u32 index, u64 value)
{
    (void)index;
    return clear_thermal_status(cpu, true, value);
}

/* Silicon takes writes to the turbo ratios, the enables and the states. No guest of ours may. */
const struct register_range clock_registers[] = {
    {"PLATFORM_INFO", 0xce, 1, power_is_modern_intel, read_platform_info, NULL},
    {"MPERF or APERF", 0xe7, 2, has_feedback, read_feedback, NULL},
    {"PERF_CTL", 0x199, 1, power_is_modern_intel, read_request, write_ratio},
    {"THERM_STATUS", 0x19c, 1, power_is_modern_intel, read_core_thermal, write_core_thermal},
    {"TURBO_RATIO_LIMIT", 0x1ad, 1, power_is_modern_intel, read_turbo_ratios, NULL},
    {"PACKAGE_THERM_STATUS", 0x1b1, 1, power_is_modern_intel, read_package_thermal,
     write_package_thermal},
    {"PM_ENABLE", 0x770, 1, has_hwp, read_enabled, NULL},
    {"HWP_CAPABILITIES", 0x771, 1, has_hwp, read_hwp_range, NULL},
    {"HWP_REQUEST", 0x774, 1, has_hwp, read_levels, write_levels},
    {"HWCR", 0xc0010015, 1, on_amd, read_hwcr, write_hwcr},
    {"PStateCurLim", 0xc0010061, 1, on_amd, read_state_limit, NULL},
    {"PStateCtl", 0xc0010062, 1, on_amd, read_request, write_state_number},
    {"PStateStat", 0xc0010063, 1, on_amd, read_request, NULL},
    {"PStateDef", 0xc0010064, 8, on_amd, read_state, NULL},
    {"CPPC_CAPABILITY_1", 0xc00102b0, 1, has_cppc, read_cppc_range, NULL},
    {"CPPC_ENABLE", 0xc00102b1, 1, has_cppc, read_enabled, NULL},
    {"CPPC_REQUEST", 0xc00102b3, 1, has_cppc, read_levels, write_levels},
    {0},
};
