/* Top-down: each family's formulas on figures worked by hand, and which real parts get which. */
#include <math.h>

#include "host/events/topdown.h"
#include "lib/pmu/placement.h"
#include "lib/pmu/second_register.h"
#include "tests/unit/real_cpuid.h"
#include "tests/unit/unit.h"

#define TELLS_OF_METRICS BIT(15)
#define METRIC(n)        (0x8000 + 0x100 * (n)) /* perf's codes for the bytes of PERF_METRICS */
#define NO               NAN

/* By the vendor's code, so that the tables of events are under test too. Ends in {0}. */
struct count {
    u64 code;
    double value;
};

static enum topdown_input input_of(const struct topdown_method *method, u64 code)
{
    for (unsigned i = 0; i < method->metric_count; i++) {
        if (code == METRIC(i))
            return (enum topdown_input)i;
    }
    for (const struct topdown_event *event = method->events; event->need; event++) {
        if (event->code == code)
            return event->input;
    }
    fail_msg("%s does not count %#lx", method->name, code);
    return INPUT_COUNT;
}

/* The percentages are in the order of enum slot_use. */
static void assert_shares(enum topdown_design design, const struct count *given,
                          const double percent[USE_COUNT], enum slot_use main_use)
{
    struct topdown_counts counts = {0};

    for (; given->code; given++) {
        enum topdown_input input = input_of(&topdown_methods[design], given->code);

        counts.present |= BIT(input);
        counts.of[input] = given->value;
    }

    struct topdown_shares shares = topdown_shares_of(design, &counts);
    for (size_t use = 0; use < USE_COUNT; use++) {
        if (isnan(percent[use]) ? !isnan(shares.of[use])
                                : !(fabs(100 * shares.of[use] - percent[use]) < 1e-6))
            fail_msg("share %zu is %g%%, not %g%%", use, 100 * shares.of[use], percent[use]);
    }
    assert_int_equal(topdown_main_use(&shares), main_use);
}

/* clang-format off */
#define COUNTS(...)  (const struct count[]){__VA_ARGS__, {0}}
#define PERCENT(...) (const double[USE_COUNT]){__VA_ARGS__}

static void test_skylake(void **state)
{
    (void)state;
    /*
     * 4,000 slots. Bad speculation is 1,400 - 1,200 + 4 x 50, and 9 of 10 flushes are branches'.
     * Heavy is 1,200 + 100 - 1,100. Memory is 40% x (250 + 50) / (300 + 120 + 0.3 x 100 + 50).
     */
    assert_shares(TOPDOWN_SKYLAKE,
        COUNTS({0x003c, 1000}, {0x02c2, 1200}, {0x019c, 800}, {0x010e, 1400}, {0x010d, 50},
               {0x0400019c, 150}, {0x00c5, 9}, {0x010401c3, 1}, {0x040004a3, 300},
               {0x140014a3, 250}, {0x40a6, 50}, {0x02a6, 120}, {0x04a6, 100}, {0x00c0, 1100},
               {0x04c2, 100}),
        PERCENT(30, 25, 5,  10, 9, 1,  20, 15, 5,  40, 24, 16,  NO), USE_MEMORY);
}

static void test_haswell_with_a_sibling_half_the_time(void **state)
{
    (void)state;
    /* 4 x 1,000 / 2 x (1 + 0.5) = 3,000 slots. */
    assert_shares(TOPDOWN_SANDY_BRIDGE,
        COUNTS({0x003c, 1000}, {0x013c, 40}, {0x023c, 20}, {0x02c2, 1500}, {0x019c, 600},
               {0x010e, 1700}, {0x0100030d, 25}),
        PERCENT(50, NO, NO,  10, NO, NO,  20, NO, NO,  20, NO, NO,  NO), USE_RETIRING);
}

static void test_ice_lake_with_and_without_metrics(void **state)
{
    (void)state;
    /* The front end is 1,500 - 100, the back end 1,000 + 5 x 20, fetch latency 5 x 200 - 100. */
#define REST {0x100d, 100}, {0x0104010d, 20}, {0x0500019c, 200}, {0x00c5, 3}, {0x010401c3, 1}, \
             {0x040004a3, 200}, {0x140014a3, 100}, {0x020040a6, 100}, {0x02a6, 80}, {0x04a6, 100}
    const double *percent = PERCENT(20, NO, NO,  30, 22.5, 7.5,  28, 18, 10,  22, 11, 11,  NO);

    assert_shares(TOPDOWN_ICE_LAKE_METRICS,
        COUNTS({0x0400, 5003}, {METRIC(0), 1000}, {METRIC(1), 1500}, {METRIC(2), 1500},
               {METRIC(3), 1000}, REST), percent, USE_MISPREDICTS);
    assert_shares(TOPDOWN_ICE_LAKE,
        COUNTS({0x01a4, 5000}, {0x02c2, 1000}, {0x019c, 1500}, {0x02a4, 1000}, REST),
        percent, USE_MISPREDICTS);
}

static void test_golden_and_lion_cove(void **state)
{
    (void)state;
#define METRICS {0x0400, 6000}, {METRIC(0), 1200}, {METRIC(1), 540}, {METRIC(2), 2460}, \
                {METRIC(3), 1800}, {METRIC(4), 300}, {METRIC(5), 480}, {METRIC(6), 1860}, \
                {METRIC(7), 1200}
    /* The 60 dropped micro-ops go from fetch latency to bad speculation. */
    const double *percent = PERCENT(20, 15, 5,  10, 8, 2,  40, 30, 10,  30, 20, 10,  NO);

    assert_shares(TOPDOWN_GOLDEN_COVE_METRICS, COUNTS(METRICS, {0x10ad, 60}),
        percent, USE_FETCH_LATENCY);
    assert_shares(TOPDOWN_GOLDEN_COVE,
        COUNTS({0x01a4, 6000}, {0x02c2, 1200}, {0x019c, 2460}, {0x02a4, 1800}, {0x10ad, 60},
               {0x0600019c, 310}, {0x08a4, 480}, {0x10a4, 1200}, {0x01c2, 300}),
        percent, USE_FETCH_LATENCY);
    assert_shares(TOPDOWN_LION_COVE_METRICS, COUNTS(METRICS),
        PERCENT(20, 15, 5,  9, 8, 1,  41, 31, 10,  30, 20, 10,  NO), USE_FETCH_LATENCY);
}

static void test_e_cores(void **state)
{
    (void)state;
    /* 2,400 slots each: 4 x 600, 5 x 480, 6 x 400 and 8 x 300. */
#define SECOND_LEVEL {0x7271, 120}, {0x0473, 192}, {0x0174, 720}
    const double *percent = PERCENT(25, NO, NO,  10, 8, 2,  15, 5, 10,  50, 20, 30,  NO);

    assert_shares(TOPDOWN_TREMONT,
        COUNTS({0x003c, 600}, {0x00c2, 600}, {0x0673, 240}, {0x0071, 360}, {0x0074, 1200}),
        PERCENT(25, NO, NO,  10, NO, NO,  15, NO, NO,  50, NO, NO,  NO), USE_BACK_END);
    assert_shares(TOPDOWN_GRACEMONT,
        COUNTS({0x003c, 480}, {0x00c2, 600}, {0x0071, 360}, {0x0074, 1200}, SECOND_LEVEL),
        percent, USE_CORE);
    assert_shares(TOPDOWN_CRESTMONT,
        COUNTS({0x003c, 400}, {0x0072, 600}, {0x0073, 240}, {0x0071, 360}, {0x0074, 1200},
               SECOND_LEVEL), percent, USE_CORE);
    assert_shares(TOPDOWN_SKYMONT,
        COUNTS({0x003c, 300}, {0x02c2, 600}, {0x0073, 240}, {0x019c, 360}, {0x02a4, 1200},
               SECOND_LEVEL), percent, USE_CORE);
}

static void test_zen(void **state)
{
    (void)state;
    /* 2,400 slots each. Bad speculation is 600 - 480; memory is 30% x 60 / 90. */
#define ZEN {0x00c1, 480}, {0x07aa, 600}, {0x1000001a0, 240}, {0x100001ea0, 720}, \
            {0x1000060a0, 840}, {0x00c3, 4}, {0x02d6, 90}, {0xa2d6, 60}, {0x1000000c2, 48}
    const double *percent = PERCENT(20, 18, 2,  5, 4, 1,  10, 7, 3,  30, 20, 10,  35);

    assert_shares(TOPDOWN_ZEN4, COUNTS(ZEN, {0x0076, 400}, {0x1060001a0, 28}, {0x0096, 1}),
        percent, USE_SIBLING);
    assert_shares(TOPDOWN_ZEN5, COUNTS(ZEN, {0x0076, 300}, {0x1080001a0, 21}, {0x019f, 1}),
        percent, USE_SIBLING);
}

static void test_counts_that_do_not_add_up_give_no_share_outside_its_part(void **state)
{
    (void)state;
    assert_shares(TOPDOWN_GRACEMONT,
        COUNTS({0x003c, 200}, {0x00c2, 600}, {0x0071, 100}, {0x0074, 310}, {0x7271, 150},
               {0x0473, 10}, {0x0174, 0}),
        PERCENT(60, NO, NO,  0, 0, 0,  10, 10, 0,  31, 31, 0,  NO), USE_RETIRING);
}
/* clang-format on */

static struct pmu_caps caps_of(const char *dump, unsigned cpu)
{
    struct cpuid_table cpuid = real_cpuid(dump, cpu);

    return pmu_caps_of(&cpuid);
}

static void assert_level_1_fits_one_run(struct pmu_caps caps, const struct topdown_method *method)
{
    u64 codes[INPUT_COUNT], choices[INPUT_COUNT];
    u8 counters[INPUT_COUNT];
    size_t count = 0;

    caps.fixed |= method->metric_count ? SLOTS_COUNTER : 0;
    for (const struct topdown_event *event = method->events; event->need; event++) {
        codes[count] = event->code;
        choices[count] = pmu_counters_for(&caps, event->code);
        assert_true(choices[count]);
        count += event->need == NEEDED_ALWAYS;
    }
    assert_true(pmu_place(&caps, codes, choices, count, counters));
}

/*
 * By the model's case in Linux's intel_pmu_init(), and by perf's pipeline metrics for AMD. Linux
 * takes the metrics of a hybrid part's P-core for granted, so only the server tells of them here.
 */
static void test_real_processors_get_what_linux_gives_them(void **state)
{
    static const struct {
        const char *dump;
        unsigned cpu;
        enum topdown_design design;
        u64 capabilities;
    } parts[] = {
        {"haswell-i7-4770", 0, TOPDOWN_SANDY_BRIDGE, 0},
        {"broadwell-i7-5775c", 0, TOPDOWN_SANDY_BRIDGE, 0},
        {"skylake-i7-6700k", 0, TOPDOWN_SKYLAKE, 0},
        {"alder-lake-i9-12900k", 0, TOPDOWN_GOLDEN_COVE_METRICS, 0},
        {"alder-lake-i9-12900k", 23, TOPDOWN_GRACEMONT, 0},
        {"instlatx64/alder-lake-no-e-cores", 0, TOPDOWN_GOLDEN_COVE_METRICS, 0},
        {"instlatx64/raptor-lake", 0, TOPDOWN_GOLDEN_COVE_METRICS, 0},
        {"instlatx64/raptor-lake", 31, TOPDOWN_GRACEMONT, 0},
        {"instlatx64/sapphire-rapids", 0, TOPDOWN_GOLDEN_COVE_METRICS, TELLS_OF_METRICS},
        {"instlatx64/sapphire-rapids", 0, TOPDOWN_GOLDEN_COVE, 0}, /* as under KVM */
        {"instlatx64/arrow-lake-h", 0, TOPDOWN_LION_COVE_METRICS, 0},
        {"instlatx64/arrow-lake-h", 2, TOPDOWN_SKYMONT, 0},
        {"instlatx64/arrow-lake-h", 15, TOPDOWN_CRESTMONT, 0},
        {"lunar-lake-288v", 0, TOPDOWN_LION_COVE_METRICS, 0},
        {"lunar-lake-288v", 7, TOPDOWN_SKYMONT, 0},
        {"k10-phenom-ii-940", 0, TOPDOWN_NONE, 0},
        {"piledriver-fx-8350", 0, TOPDOWN_NONE, 0},
        {"zen1-1700x", 0, TOPDOWN_NONE, 0},
        {"instlatx64/hygon", 0, TOPDOWN_NONE, 0},
        {"zen3-5600x3d", 0, TOPDOWN_NONE, 0},
        {"zen4-7600x", 0, TOPDOWN_ZEN4, 0},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        struct pmu_caps caps = caps_of(parts[i].dump, parts[i].cpu);

        if (topdown_design_of(&caps, parts[i].capabilities) != parts[i].design)
            fail_msg("CPU %u of %s", parts[i].cpu, parts[i].dump);
        if (parts[i].design)
            assert_level_1_fits_one_run(caps, &topdown_methods[parts[i].design]);
    }
}

static void test_two_offcore_values_fit_and_one_of_the_front_end(void **state)
{
    u64 values[SECOND_REGISTER_COUNT] = {0};

    (void)state;
    assert_int_equal(second_register_claim(values, RULES_SKYLAKE, 0x01b7, 1), 0x01b7);
    assert_int_equal(second_register_claim(values, RULES_SKYLAKE, 0x010001b7, 2), 0x010001bb);
    assert_int_equal(second_register_claim(values, RULES_SKYLAKE, 0x01bb, 1), 0x01b7);
    assert_int_equal(second_register_claim(values, RULES_SKYLAKE, 0x01b7, 4), 0);
    assert_int_equal(second_register_claim(values, RULES_SKYLAKE, 0x01c6, 0x11), 0x01c6);
    assert_int_equal(second_register_claim(values, RULES_SKYLAKE, 0x01c6, 0x12), 0);
    assert_int_equal(second_register_claim(values, RULES_SKYLAKE, 0x00c0, 0), 0x00c0);
    assert_memory_equal(values, ((u64[]){1, 2, 0x11}), sizeof(values));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_skylake),
        cmocka_unit_test(test_haswell_with_a_sibling_half_the_time),
        cmocka_unit_test(test_ice_lake_with_and_without_metrics),
        cmocka_unit_test(test_golden_and_lion_cove),
        cmocka_unit_test(test_e_cores),
        cmocka_unit_test(test_zen),
        cmocka_unit_test(test_counts_that_do_not_add_up_give_no_share_outside_its_part),
        cmocka_unit_test(test_real_processors_get_what_linux_gives_them),
        cmocka_unit_test(test_two_offcore_values_fit_and_one_of_the_front_end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
