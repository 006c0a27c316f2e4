/* What the kernel writes for errata that neither QEMU nor the virtual PMU plays. */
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

#define MOST_WRITES 64

static struct write {
    u32 msr;
    u64 value;
} writes[MOST_WRITES];
static size_t write_count;
static u64 unwritten_value;

/* Its place in `writes`, or MOST_WRITES if there was none. */
static size_t last_write(u32 msr)
{
    for (size_t i = write_count; i--;) {
        if (writes[i].msr == msr)
            return i;
    }
    return MOST_WRITES;
}

static u64 fake_read(u32 msr)
{
    return last_write(msr) < MOST_WRITES ? writes[last_write(msr)].value : unwritten_value;
}

static bool fake_try_read(u32 msr, u64 *value)
{
    *value = fake_read(msr);
    return true;
}

static bool fake_write(u32 msr, u64 value)
{
    assert_true(write_count < MOST_WRITES);
    writes[write_count++] = (struct write){msr, value};
    return true;
}

#define msr_read      fake_read
#define msr_try_read  fake_try_read
#define msr_write     fake_write
#define msr_try_write fake_write
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "arch/errata.c"
#include "drivers/pmc.c"
#include "drivers/pmc_errata.c"
#define locate locate_intel
#include "drivers/pmc_intel.c"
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

    write_count = unwritten_value = 0;
    if (!pmc_open(&bank, &cpuid))
        abort();
    pmc_clear(&bank);
    write_count = 0;
    return bank;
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

static void test_aak100_is_cured_before_the_first_counter_only(void **state)
{
    static const struct write expected[] = {
        {EVTSEL0, 0x4300b5},
        {PMC0, 0},
        {EVTSEL0 + 1, 0x4300d2},
        {PMC0 + 1, 0},
        {EVTSEL0 + 2, 0x4300b1},
        {PMC0 + 2, 0},
        {EVTSEL0 + 3, 0x4300b1},
        {PMC0 + 3, 0},
        {GLOBAL_CTRL, 0xf},
        {GLOBAL_CTRL, 0},
        {EVTSEL0, 0},
        {EVTSEL0 + 1, 0},
        {EVTSEL0 + 2, 0},
        {EVTSEL0 + 3, 0},
        {PMC0, 0},
        {EVTSEL0, 0x4000c4},
        {PMC0 + 1, 0},
        {EVTSEL0 + 1, 0x4000c5},
    };
    struct pmc_bank bank = cleared_bank(SIGNATURE_WESTMERE, 0);

    (void)state;
    pmc_add(&bank, 0, 0xc4);
    pmc_add(&bank, 1, 0xc5);
    assert_int_equal(write_count, ARRAY_SIZE(expected));
    for (size_t i = 0; i < write_count; i++) {
        assert_int_equal(writes[i].msr, expected[i].msr);
        assert_int_equal(writes[i].value, expected[i].value);
    }

    bank = cleared_bank(SIGNATURE_HASWELL, 0);
    pmc_add(&bank, 0, 0xc4);
    assert_int_equal(last_write(GLOBAL_CTRL), MOST_WRITES);
}

static void test_transactions_abort_just_while_counter_3_is_in_use(void **state)
{
    struct pmc_bank bank = cleared_bank(SIGNATURE_SKYLAKE, BIT(13));

    (void)state;
    pmc_add(&bank, 2, 0xc4);
    assert_int_equal(fake_read(TSX_FORCE_ABORT), 0);
    pmc_add(&bank, 3, 0xc5);
    assert_int_equal(fake_read(TSX_FORCE_ABORT), 1);
    assert_true(last_write(TSX_FORCE_ABORT) < last_write(PMC0 + 3));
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
        pmc_clear(&bank);
        assert_int_equal(last_write(TSX_FORCE_ABORT), MOST_WRITES);
    }
}

static u64 halt_setting_after_start(u32 signature, u64 from_firmware)
{
    struct cpuid_table cpuid = processor("AuthenticAMD", signature, 0);

    write_count = 0;
    unwritten_value = from_firmware;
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
        cmocka_unit_test(test_aak100_is_cured_before_the_first_counter_only),
        cmocka_unit_test(test_transactions_abort_just_while_counter_3_is_in_use),
        cmocka_unit_test(test_older_and_newer_microcode_leave_counter_3_alone),
        cmocka_unit_test(test_erratum_400_switches_off_both_ways_into_c1e),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
