/*
 * PT's capabilities and terms on real processors. The expected values are Intel's, for each part.
 */
#include <string.h>

#include "lib/pt.h"
#include "tests/unit/real_cpuid.h"
#include "tests/unit/unit.h"

static struct pt_caps caps_of(const char *name)
{
    struct cpuid_table table = real_cpuid(name, 0);

    return pt_caps_of(&table);
}

/* NULL if the processor accepts these terms. */
static const char *refusal_of(const char *name, u64 field, u64 value)
{
    static struct pt_refusal refusal;
    struct pt_caps caps = caps_of(name);
    u64 control = pt_with_defaults(&caps, rtit_with(0, field, value), field);

    return pt_accepts(&caps, control, &refusal) ? NULL : refusal.text;
}

static void assert_refused(const char *name, u64 field, u64 value, const char *words)
{
    const char *text = refusal_of(name, field, value);

    assert_non_null(text);
    assert_non_null(strstr(text, words));
}

static void test_processors_without_pt_are_refused(void **state)
{
    static const char *const names[] = {"haswell-i7-4770",    "k10-phenom-ii-940",
                                        "piledriver-fx-8350", "zen1-1700x",
                                        "zen3-5600x3d",       "zen4-7600x"};

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        assert_refused(names[i], RTIT_CTL_USER, 1, "no Intel PT");
}

static void test_broadwell_has_one_entry_and_no_timing_packets(void **state)
{
    const char *name = "broadwell-i7-5775c";
    struct pt_caps caps = caps_of(name);

    (void)state;
    assert_true(caps.topa && !caps.topa_multi_entry);
    assert_int_equal(pt_with_defaults(&caps, 0, 0), 0x2508); /* BranchEn, TSCEn, ToPA, User */
    assert_null(refusal_of(name, RTIT_CTL_CR3_FILTER, 1));
    assert_refused(name, RTIT_CTL_MTC_EN, 1, "`mtc`");
    assert_refused(name, RTIT_CTL_MTC_FREQ, 3, "`mtc_period`");
    assert_refused(name, RTIT_CTL_CYC_EN, 1, "`cyc`");
    assert_refused(name, RTIT_CTL_PSB_FREQ, 1, "`psb_period`");
    assert_refused(name, RTIT_CTL_ADDR_CFG(0), PT_RANGE_FILTER, "0 address ranges");
}

static void test_bdm106_refuses_tracing_without_branches(void **state)
{
    (void)state;
    assert_refused("broadwell-i7-5775c", RTIT_CTL_BRANCH_EN, 0, "BDM106");
    assert_null(refusal_of("skylake-i7-6700k", RTIT_CTL_BRANCH_EN, 0));
}

static void test_periods_are_checked_against_each_bitmap(void **state)
{
    const char *name = "skylake-i7-6700k";

    (void)state;
    for (u64 value = 0; value < 16; value++) {
        assert_int_equal(!refusal_of(name, RTIT_CTL_MTC_FREQ, value), value % 3 == 0 && value <= 9);
        assert_int_equal(!refusal_of(name, RTIT_CTL_CYC_THRESH, value), value <= 13);
        assert_int_equal(!refusal_of(name, RTIT_CTL_PSB_FREQ, value), value <= 5);
    }
    assert_refused(name, RTIT_CTL_MTC_FREQ, 1, "`mtc_period=1`; choose from 0 3 6 9");
    assert_refused("lunar-lake-288v", RTIT_CTL_CYC_THRESH, 6, "`cyc_thresh=6`");
}

static void test_modern_parts_take_the_defaults_and_two_ranges(void **state)
{
    static const char *const names[] = {"skylake-i7-6700k", "alder-lake-i9-12900k",
                                        "lunar-lake-288v"};

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        struct pt_caps caps = caps_of(names[i]);

        assert_true(caps.topa_multi_entry);
        assert_int_equal(pt_with_defaults(&caps, 0, 0), 0x100e708); /* and MTC 3, PSB 1 */
        assert_null(refusal_of(names[i], RTIT_CTL_ADDR_CFG(1), PT_RANGE_STOP));
        assert_refused(names[i], RTIT_CTL_ADDR_CFG(2), PT_RANGE_FILTER, "2 address ranges");
        assert_refused(names[i], RTIT_CTL_ADDR_CFG(0), 3, "filter or stop");
    }
}

static void test_terms_that_make_no_sense_are_refused(void **state)
{
    struct pt_caps caps = caps_of("skylake-i7-6700k");
    struct pt_refusal refusal;
    u64 period_without_mtc = pt_with_defaults(&caps, rtit_with(0, RTIT_CTL_MTC_FREQ, 3),
                                              RTIT_CTL_MTC_FREQ | RTIT_CTL_MTC_EN);

    (void)state;
    assert_false(pt_accepts(&caps, period_without_mtc, &refusal));
    assert_non_null(strstr(refusal.text, "`mtc_period` has no effect"));
    assert_refused("skylake-i7-6700k", RTIT_CTL_USER, 0, "neither");
    assert_refused("skylake-i7-6700k", BIT(6), 1, "does not know"); /* FabricEn */
}

static void test_regions_are_sizes_that_topa_can_hold(void **state)
{
    struct pt_refusal refusal;

    (void)state;
    assert_true(pt_accepts_buffer(8 * KIB, 2, &refusal));
    assert_true(pt_accepts_buffer(32 * GIB, 256, &refusal));
    assert_false(pt_accepts_buffer(8 * KIB, 4, &refusal));
    assert_false(pt_accepts_buffer(GIB, 4, &refusal));
    assert_false(pt_accepts_buffer(96 * KIB, 2, &refusal));
    assert_false(pt_accepts_buffer(MIB, 0, &refusal));
    assert_false(pt_accepts_buffer(MIB, 3, &refusal));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_processors_without_pt_are_refused),
        cmocka_unit_test(test_broadwell_has_one_entry_and_no_timing_packets),
        cmocka_unit_test(test_bdm106_refuses_tracing_without_branches),
        cmocka_unit_test(test_periods_are_checked_against_each_bitmap),
        cmocka_unit_test(test_modern_parts_take_the_defaults_and_two_ranges),
        cmocka_unit_test(test_terms_that_make_no_sense_are_refused),
        cmocka_unit_test(test_regions_are_sizes_that_topa_can_hold),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
