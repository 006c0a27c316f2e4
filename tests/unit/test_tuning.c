/* The clock, prefetchers and energy of parts that the virtual PMU does not play. */
#include "arch/msr.h"
#include "lib/pmu/models.h"
#include "lib/string.h"
#include "tests/unit/unit.h"

#define CORE_2          0x10676
#define HASWELL         0x306c3
#define HASWELL_EP      0x306f2
#define SKYLAKE_SP      0x50654
#define ICE_LAKE_SP     0x606a6
#define SAPPHIRE_RAPIDS 0x806f8
#define SILVERMONT      0x30678
#define ZEN2            0x870f10
#define ZEN5            0xb40f40

#define MOST_REGISTERS 16

static struct {
    u32 msr;
    u64 value;
} registers[MOST_REGISTERS];
static bool ignores_writes;

static u64 *register_at(u32 msr)
{
    size_t i = 0;

    while (registers[i].msr && registers[i].msr != msr)
        i++;
    registers[i].msr = msr;
    return &registers[i].value;
}

static bool fake_read(u32 msr, u64 *value)
{
    *value = *register_at(msr);
    return true;
}

static bool fake_write(u32 msr, u64 value)
{
    if (!ignores_writes)
        *register_at(msr) = value;
    return true;
}

#define msr_read(msr) (*register_at(msr))
#define msr_try_read  fake_read
#define msr_try_write fake_write
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "drivers/tuning/edit.c"
#include "drivers/tuning/parts.c"
#include "drivers/tuning/prefetchers.c"
#include "drivers/tuning/rapl.c"
#include "drivers/tuning/speed.c"
/* NOLINTEND(bugprone-suspicious-include) */

/* With empty registers. AMD's have P-states and RAPL. */
static struct cpuid_table processor(u32 signature)
{
    u32 name[3];

    memcpy(name, bit_field(signature, 11, 8) == 6 ? "GenuineIntel" : "AuthenticAMD", sizeof(name));
    memset(registers, 0, sizeof(registers));
    ignores_writes = false;
    return (struct cpuid_table){3,
                                {{0, 0, 1, name[0], name[2], name[1]},
                                 {1, 0, signature, 0, 0, 0},
                                 {0x80000007, 0, 0, 0, 0, 0x4080}}};
}

static void test_each_part_is_a_known_model(void **state)
{
    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        const struct pmu_model *model = pmu_models;

        while (model->name && strcmp(model->name, parts[i].name) != 0)
            model++;
        assert_non_null(model->name);
    }
}

static void test_energy_has_each_familys_unit_across_a_wrap(void **state)
{
    static const struct {
        u32 signature;
        enum energy_domain domain;
        u32 msr;
        u64 microjoules; /* of 3 * 2^16 counts */
    } cases[] = {
        {HASWELL, ENERGY_RAM, 0x619, 12000000},
        {HASWELL, ENERGY_CORES, 0x639, 12000000},
        {HASWELL_EP, ENERGY_PACKAGE, 0x611, 12000000},
        {HASWELL_EP, ENERGY_RAM, 0x619, 3000000},
        {SKYLAKE_SP, ENERGY_RAM, 0x619, 3000000},
        {ICE_LAKE_SP, ENERGY_RAM, 0x619, 3000000},
        {SAPPHIRE_RAPIDS, ENERGY_RAM, 0x619, 12000000},
        {ZEN2, ENERGY_PACKAGE, 0xc001029b, 3000000},
        {ZEN5, ENERGY_CORES, 0xc001029a, 3000000},
        {SILVERMONT, ENERGY_PACKAGE, 0x611, 0}, /* its unit is another kind */
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct cpuid_table cpuid = processor(cases[i].signature);

        *register_at(0x606) = 0xa0e03;
        *register_at(0xc0010299) = 0xa1003;
        *register_at(cases[i].msr) = 0xffff0000;

        struct rapl_meter meter = rapl_find(&cpuid, cases[i].domain);

        *register_at(cases[i].msr) = 0x20000;
        if (meter.msr)
            rapl_read(&meter, true);
        assert_int_equal(rapl_microjoules(&meter), cases[i].microjoules);
    }
}

static void test_a_year_at_500_watts_adds_up(void **state)
{
    struct cpuid_table cpuid = processor(ZEN2);
    u64 seconds = 0;

    (void)state;
    *register_at(0xc0010299) = 0xa1003;
    *register_at(0xc001029b) = 1;

    struct rapl_meter meter = rapl_find(&cpuid, ENERGY_PACKAGE);

    while (seconds < (u64)365 * 24 * 3600) {
        seconds += rapl_interval_ns(&meter) / NS_PER_SECOND;
        *register_at(0xc001029b) = (u32)(1 + seconds * 500 * 65536);
        rapl_read(&meter, true);
    }
    assert_int_equal(rapl_microjoules(&meter), seconds * 500 * 1000000);
}

static void test_zen_5_counts_its_states_in_5_mhz(void **state)
{
    struct cpuid_table cpuid = processor(ZEN5);
    struct speed_plan plan;

    (void)state;
    *register_at(0xc0010061) = 0x10;
    *register_at(0xc0010064) = BIT(63) | 860;
    *register_at(0xc0010065) = BIT(63) | 600;
    assert_true(speed_plan(&plan, &cpuid, SPEED_FIXED, 3000));
    assert_int_equal(plan.request.bits, 1);
    assert_true(speed_plan(&plan, &cpuid, SPEED_BASE, 0));
    assert_int_equal(plan.mhz, 4300);
}

static void test_a_clock_that_firmware_keeps_is_left_alone(void **state)
{
    struct cpuid_table cpuid = processor(SKYLAKE_SP);
    struct speed_plan plan;

    (void)state;
    *register_at(0xce) = (u64)10 << 40 | 21 << 8;
    assert_false(speed_plan(&plan, &cpuid, SPEED_BASE, 0)); /* SpeedStep is off */
    *register_at(0x1a0) = BIT(16);
    assert_true(speed_plan(&plan, &cpuid, SPEED_BASE, 0));
    *register_at(0x1aa) = BIT(8);
    assert_false(speed_plan(&plan, &cpuid, SPEED_BASE, 0));
}

static void test_an_edit_keeps_other_bits_and_notices_a_lock(void **state)
{
    struct cpuid_table cpuid = processor(CORE_2);
    struct msr_edit edit = prefetchers_plan(&cpuid, BIT(PREFETCHER_L2_ADJACENT));

    (void)state;
    *register_at(0x1a0) = 0x80001;
    assert_true(msr_edit_make(&edit));
    assert_int_equal(*register_at(0x1a0), 0xa000000201);
    *register_at(0x1a0) |= 0x8;
    assert_true(msr_edit_undo(&edit));
    assert_int_equal(*register_at(0x1a0), 0x80009);
    ignores_writes = true;
    assert_false(msr_edit_make(&edit));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_part_is_a_known_model),
        cmocka_unit_test(test_energy_has_each_familys_unit_across_a_wrap),
        cmocka_unit_test(test_a_year_at_500_watts_adds_up),
        cmocka_unit_test(test_zen_5_counts_its_states_in_5_mhz),
        cmocka_unit_test(test_a_clock_that_firmware_keeps_is_left_alone),
        cmocka_unit_test(test_an_edit_keeps_other_bits_and_notices_a_lock),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
