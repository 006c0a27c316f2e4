/* Real processors get the branch records that Linux 6.1 gives them, and each format decodes. */
#include "lib/lbr.h"
#include "tests/unit/real_cpuid.h"
#include "tests/unit/unit.h"

#define BASIC   (LBR_HAS_MISPREDICTIONS | LBR_FILTERS_KINDS)
#define HASWELL (BASIC | LBR_FREEZES | LBR_HAS_CALL_STACK)
#define SKYLAKE (HASWELL | LBR_HAS_CYCLES)
#define NEWEST  (SKYLAKE | LBR_RUNS_BESIDE_PT)

#define USER_FROM   0x00007f1234567890
#define USER_TO     0x0000555555554abc
#define KERNEL_FROM 0xffffffff81000010

/* The dumps lack PERF_CAPABILITIES, so each part is given the format of its generation. */
static void test_every_dump_gets_what_linux_gives_it(void **state)
{
    static const struct {
        const char *dump;
        u8 format;
        enum lbr_design design;
        u8 depth, features;
    } parts[] = {
        {"haswell-i7-4770", 4, LBR_LEGACY, 16, HASWELL},
        {"broadwell-i7-5775c", 4, LBR_LEGACY, 16, HASWELL},
        {"skylake-i7-6700k", 5, LBR_LEGACY, 32, SKYLAKE},
        {"skylake-i7-6700k", 0, LBR_NONE, 0, 0}, /* as KVM shows it without LBR */
        {"alder-lake-i9-12900k", 0x3f, LBR_ARCHITECTURAL, 32, NEWEST},
        {"lunar-lake-288v", 0x3f, LBR_ARCHITECTURAL, 32, NEWEST},
        {"instlatx64/alder-lake-no-e-cores", 0x3f, LBR_ARCHITECTURAL, 32, NEWEST},
        {"instlatx64/arrow-lake-h", 0x3f, LBR_ARCHITECTURAL, 32, NEWEST},
        {"instlatx64/raptor-lake", 0x3f, LBR_ARCHITECTURAL, 32, NEWEST},
        {"instlatx64/sapphire-rapids", 0x3f, LBR_ARCHITECTURAL, 32, NEWEST},
        {"k10-phenom-ii-940", 0, LBR_NONE, 0, 0},
        {"piledriver-fx-8350", 0, LBR_NONE, 0, 0},
        {"zen1-1700x", 0, LBR_NONE, 0, 0},
        {"instlatx64/hygon", 0, LBR_NONE, 0, 0},
        {"zen3-5600x3d", 0, LBR_NONE, 0, 0},
        {"zen4-7600x", 0, LBR_AMD_V2, 16, BASIC},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        struct cpuid_table cpuid = real_cpuid(parts[i].dump, 0);
        struct lbr_caps caps = lbr_caps_of(&cpuid, parts[i].format);

        assert_int_equal(caps.design, parts[i].design);
        assert_int_equal(caps.depth, parts[i].depth);
        assert_int_equal(caps.features, parts[i].features);
    }
}

static void expect(struct lbr_caps caps, struct lbr_words words, struct branch expected)
{
    struct branch found;

    assert_true(lbr_decode(&caps, &words, &found));
    assert_int_equal(found.from, expected.from);
    assert_int_equal(found.to, expected.to);
    assert_int_equal(found.cycles, expected.cycles);
    assert_int_equal(found.mispredicted, expected.mispredicted);
}

static void test_each_of_intels_formats_gives_up_its_flags(void **state)
{
    const struct lbr_caps newest = {LBR_ARCHITECTURAL, .features = NEWEST};

    (void)state;
    expect((struct lbr_caps){LBR_LEGACY, .format = 1}, (struct lbr_words){KERNEL_FROM, USER_TO, 0},
           (struct branch){KERNEL_FROM, USER_TO, 0, false});
    expect((struct lbr_caps){LBR_LEGACY, .features = HASWELL, .format = 4},
           (struct lbr_words){0x1fffffff81000010, USER_TO, 0},
           (struct branch){KERNEL_FROM, USER_TO, 0, false});
    expect((struct lbr_caps){LBR_LEGACY, .features = HASWELL, .format = 4},
           (struct lbr_words){0xe0007f1234567890, USER_TO, 0},
           (struct branch){USER_FROM, USER_TO, 0, true});
    expect((struct lbr_caps){LBR_LEGACY, .features = SKYLAKE, .format = 5},
           (struct lbr_words){USER_FROM, USER_TO, 0x8000000000000123},
           (struct branch){USER_FROM, USER_TO, 0x123, true});
    expect((struct lbr_caps){LBR_LEGACY, .features = SKYLAKE, .format = 6},
           (struct lbr_words){0x80007f1234567890, 0x0042ffff81000010, 0},
           (struct branch){USER_FROM, KERNEL_FROM, 0x42, true});
    expect(newest, (struct lbr_words){USER_FROM, USER_TO, 0x1400000000000009},
           (struct branch){USER_FROM, USER_TO, 9, false});
    expect(newest, (struct lbr_words){USER_FROM, USER_TO, 0x8400000000000009},
           (struct branch){USER_FROM, USER_TO, 0, true});
}

static void test_amd_keeps_only_what_retired_and_heeds_erratum_1452(void **state)
{
    const struct lbr_caps zen = {LBR_AMD_V2, .features = BASIC};
    struct branch found;

    (void)state;
    expect(zen, (struct lbr_words){0x80007f1234567890, 0xc000555555554abc, 0},
           (struct branch){USER_FROM, USER_TO, 0, true});
    assert_false(lbr_decode(&zen, &(struct lbr_words){USER_FROM, 0x4000555555554abc, 0}, &found));
    assert_false(lbr_decode(&zen, &(struct lbr_words){USER_FROM, 0xa000555555554abc, 0}, &found));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_dump_gets_what_linux_gives_it),
        cmocka_unit_test(test_each_of_intels_formats_gives_up_its_flags),
        cmocka_unit_test(test_amd_keeps_only_what_retired_and_heeds_erratum_1452),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
