/* The drivers against errata and habits that neither QEMU nor the virtual PMU plays. */
#include <stdlib.h>

#include "arch/msr.h"
#include "lib/string.h"
#include "tests/unit/unit.h"

#define PMC0              0xc1
#define TSX_FORCE_ABORT   0x10f
#define EVTSEL0           0x186
#define GLOBAL_CTRL       0x38f
#define INTERRUPT_PENDING 0xc0010055

#define SIGNATURE_NEHALEM   0x106a5
#define SIGNATURE_WESTMERE  0x206c2
#define SIGNATURE_HASWELL   0x306c3
#define SIGNATURE_BROADWELL 0x406f1
#define SIGNATURE_SKYLAKE   0x506e3
#define SIGNATURE_K10       0x100f42
#define SIGNATURE_ZEN3      0xa20f10

#define PEBS_ENABLE      0x3f1
#define DEBUGCTL         0x1d9
#define SMI_COUNT        0x34
#define RTIT_OUTPUT_MASK 0x561
#define RTIT_STATUS      0x571

#define COUNTERS       4
#define SELECT_ENABLE  BIT(22)
#define MOST_REGISTERS 32

/* A part with four counters, on which any other register keeps what is written. */
static struct part {
    struct {
        u32 msr;
        u64 value;
    } registers[MOST_REGISTERS];
    size_t register_count;
    bool has_aak100; /* until it is cured, no counter counts */
    bool has_tsx_register;
} part;

static u64 *register_at(u32 msr)
{
    size_t i = 0;

    while (i < part.register_count && part.registers[i].msr != msr)
        i++;
    assert_true(i < MOST_REGISTERS);
    part.register_count = MAX(part.register_count, i + 1);
    part.registers[i].msr = msr;
    return &part.registers[i].value;
}

static u64 fake_read(u32 msr)
{
    return *register_at(msr);
}

/* The event that a counter is running with, or 0. */
static u64 running_event(u32 counter)
{
    u64 select = fake_read(EVTSEL0 + counter);

    return fake_read(GLOBAL_CTRL) & BIT(counter) && select & SELECT_ENABLE ? select & 0xffff : 0;
}

/* Each counter that runs sees one event. Intel's cure for AAK100 is these four at once. */
static void let_time_pass(void)
{
    if (running_event(0) == 0xb5 && running_event(1) == 0xd2 && running_event(2) == 0xb1 &&
        running_event(3) == 0xb1)
        part.has_aak100 = false;
    for (u32 i = 0; i < COUNTERS; i++) {
        bool microcode_has_it = i == 3 && part.has_tsx_register && !fake_read(TSX_FORCE_ABORT);

        *register_at(PMC0 + i) += running_event(i) && !part.has_aak100 && !microcode_has_it;
    }
}

static bool fake_try_read(u32 msr, u64 *value)
{
    *value = fake_read(msr);
    return true;
}

static bool fake_write(u32 msr, u64 value)
{
    assert_true(msr != TSX_FORCE_ABORT || part.has_tsx_register);
    *register_at(msr) = value;
    let_time_pass();
    return true;
}

#define msr_read      fake_read
#define msr_try_read  fake_try_read
#define msr_write     fake_write
#define msr_try_write fake_write
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "arch/errata.c"
#include "drivers/cpu_health.c"
#include "drivers/pmc.c"
#include "drivers/pmc_errata.c"
#define locate locate_intel
#include "drivers/pmc_intel.c"
#include "drivers/pt.c"
/* NOLINTEND(bugprone-suspicious-include) */

const struct pmc_vendor pmc_amd;

/* With four general counters of version 3, and no fixed ones. */
static struct cpuid_table processor(const char *vendor, u32 signature, u32 leaf_7_edx)
{
    u32 name[3];

    memcpy(name, vendor, sizeof(name));
    return (struct cpuid_table){
        .count = 4,
        .leaves = {{.leaf = 0, .eax = 0xa, .ebx = name[0], .edx = name[1], .ecx = name[2]},
                   {.leaf = 1, .eax = signature},
                   {.leaf = 7, .edx = leaf_7_edx},
                   {.leaf = 0xa, .eax = 0x07300403}},
    };
}

static struct pmc_bank cleared_bank(u32 signature, u32 leaf_7_edx)
{
    struct cpuid_table cpuid = processor("GenuineIntel", signature, leaf_7_edx);
    struct pmc_bank bank;

    part = (struct part){.has_aak100 = signature == SIGNATURE_WESTMERE,
                         .has_tsx_register = leaf_7_edx == BIT(13)};
    if (!pmc_open(&bank, &cpuid))
        abort();
    pmc_clear(&bank);
    return bank;
}

/* Those of the four, a bit each, that gain anything between a start and a stop. */
static u64 counters_that_count(const struct pmc_bank *bank)
{
    u64 before[COUNTERS], counting = 0;

    for (u32 i = 0; i < COUNTERS; i++)
        before[i] = fake_read(PMC0 + i);
    pmc_start(bank);
    pmc_stop(bank);
    for (u32 i = 0; i < COUNTERS; i++)
        counting |= fake_read(PMC0 + i) > before[i] ? BIT(i) : 0;
    return counting;
}

static void test_least_loads_are_those_that_linux_keeps_to(void **state)
{
    static const struct {
        u32 signature, code, least, step;
    } cases[] = {
        {SIGNATURE_NEHALEM, 0x00c5, 32, 1},       {SIGNATURE_NEHALEM, 0x01c0, 32, 1},
        {SIGNATURE_WESTMERE, 0x00c5, 2, 1},       {SIGNATURE_HASWELL, 0x00c0, 32, 1},
        {SIGNATURE_HASWELL, 0x1101c0, 128, 1},    {SIGNATURE_BROADWELL, 0x00c0, 2, 1},
        {SIGNATURE_BROADWELL, 0x1101c0, 128, 64}, {SIGNATURE_SKYLAKE, 0x01c0, 2, 1},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct pmc_bank bank = cleared_bank(cases[i].signature, 0);
        struct pmc_load_rule rule = pmc_load_rule_for(&bank.errata, cases[i].code);

        assert_int_equal(rule.least, cases[i].least);
        assert_int_equal(rule.step, cases[i].step);
    }
}

static void test_counters_count_their_own_events_in_spite_of_aak100(void **state)
{
    struct pmc_bank bank = cleared_bank(SIGNATURE_WESTMERE, 0);

    (void)state;
    pmc_add(&bank, 0, 0xc4);
    pmc_add(&bank, 2, 0xc5);
    assert_int_equal(counters_that_count(&bank), BIT(0) | BIT(2));
    pmc_start(&bank);
    assert_int_equal(running_event(0), 0xc4);
    assert_int_equal(running_event(2), 0xc5);
}

static void test_transactions_abort_just_while_counter_3_is_in_use(void **state)
{
    struct pmc_bank bank = cleared_bank(SIGNATURE_SKYLAKE, BIT(13));

    (void)state;
    pmc_add(&bank, 2, 0xc4);
    assert_int_equal(fake_read(TSX_FORCE_ABORT), 0);
    pmc_add(&bank, 3, 0xc5);
    assert_int_equal(counters_that_count(&bank), BIT(2) | BIT(3));
    pmc_clear(&bank);
    assert_int_equal(fake_read(TSX_FORCE_ABORT), 0);
}

static void test_older_and_newer_microcode_leave_counter_3_alone(void **state)
{
    static const u32 features[] = {0, BIT(13) | BIT(11)};

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
        struct pmc_bank bank = cleared_bank(SIGNATURE_SKYLAKE, features[i]);

        pmc_add(&bank, 3, 0xc5);
        assert_int_equal(counters_that_count(&bank), BIT(3));
        pmc_clear(&bank);
    }
}

static void test_branch_records_and_pebs_that_firmware_left_on_are_cleared(void **state)
{
    struct pmc_bank bank = cleared_bank(SIGNATURE_SKYLAKE, 0);

    (void)state;
    *register_at(DEBUGCTL) = BIT(0) | BIT(14);
    *register_at(PEBS_ENABLE) = 0xf;
    pmc_clear(&bank);
    assert_int_equal(fake_read(DEBUGCTL), BIT(14)); /* SMM stays out of the counts */
    assert_int_equal(fake_read(PEBS_ENABLE), 0);
}

static void test_kvms_count_of_smis_is_not_believed(void **state)
{
    struct cpuid_table cpuid = processor("GenuineIntel", SIGNATURE_SKYLAKE, 0);

    (void)state;
    *register_at(SMI_COUNT) = 7;
    assert_true(cpu_health_activity(&cpuid).has_smis);
    assert_int_equal(cpu_health_activity(&cpuid).smis, 7);
    cpuid.leaves[cpuid.count++] =
        (struct cpuid_leaf){0x40000000, 0, 0x40000001, 0x4b4d564b, 0x564b4d56, 0x4d};
    assert_false(cpu_health_activity(&cpuid).has_smis);
}

static void test_pt_that_stops_short_is_full_unless_a_range_can_stop_it(void **state)
{
    static const u64 regions[2];
    const struct topa topa = {
        .region_size = 8 * KIB, .region_count = 2, .regions = regions, .single_entry = true};
    u64 position = 0;

    (void)state;
    *register_at(RTIT_STATUS) = BIT(5);
    *register_at(RTIT_OUTPUT_MASK) = (u64)100 << 32;
    assert_int_equal(pt_stop(0, &topa, &position), PT_ENDED_FULL);
    assert_int_equal(position, 100);
    assert_int_equal(pt_stop((u64)2 << 36, &topa, &position), PT_ENDED_IN_RANGE);
}

static u64 halt_setting_after_start(u32 signature, u64 from_firmware)
{
    struct cpuid_table cpuid = processor("AuthenticAMD", signature, 0);

    *register_at(INTERRUPT_PENDING) = from_firmware;
    errata_mend(&cpuid);
    return fake_read(INTERRUPT_PENDING);
}

static void test_erratum_400_switches_off_both_ways_into_c1e(void **state)
{
    (void)state;
    assert_int_equal(halt_setting_after_start(SIGNATURE_K10, 0x14000815), 0x04000815);
    assert_int_equal(halt_setting_after_start(SIGNATURE_K10, 0x080000b0), 0x000000b0);
    assert_int_equal(halt_setting_after_start(SIGNATURE_ZEN3, 0x14000815), 0x14000815);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_least_loads_are_those_that_linux_keeps_to),
        cmocka_unit_test(test_counters_count_their_own_events_in_spite_of_aak100),
        cmocka_unit_test(test_transactions_abort_just_while_counter_3_is_in_use),
        cmocka_unit_test(test_older_and_newer_microcode_leave_counter_3_alone),
        cmocka_unit_test(test_branch_records_and_pebs_that_firmware_left_on_are_cleared),
        cmocka_unit_test(test_kvms_count_of_smis_is_not_believed),
        cmocka_unit_test(test_pt_that_stops_short_is_full_unless_a_range_can_stop_it),
        cmocka_unit_test(test_erratum_400_switches_off_both_ways_into_c1e),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
