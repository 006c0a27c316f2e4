/* Capabilities, event codes and the choice of counters, on the CPUID of real processors. */
#include <stdio.h>

#include "host/events/vendor.h"
#include "lib/pmu/placement.h"
#include "tests/unit/real_cpuid.h"
#include "tests/unit/unit.h"

#define FIXED(n) (FIRST_FIXED_COUNTER + (n))

static struct pmu_caps caps_of(const char *name, unsigned cpu)
{
    struct cpuid_table cpuid = real_cpuid(name, cpu);

    return pmu_caps_of(&cpuid);
}

/* As the vendors document these parts, with SMT on where they have it. */
static void test_real_processors_are_decoded(void **state)
{
    static const struct {
        const char *dump;
        unsigned cpu;
        const char *model;
        enum pmu_design design;
        unsigned version, general, fixed;
        bool is_hybrid;
        enum core_kind core;
    } parts[] = {
        {"haswell-i7-4770", 0, "haswell", DESIGN_INTEL, 3, 4, 0x7, false, CORE_MAIN},
        {"broadwell-i7-5775c", 0, "broadwell", DESIGN_INTEL, 3, 4, 0x7, false, CORE_MAIN},
        {"skylake-i7-6700k", 0, "skylake", DESIGN_INTEL, 4, 4, 0x7, false, CORE_MAIN},
        /* Its P-cores have more, but nothing in CPUID says so. */
        {"alder-lake-i9-12900k", 0, "alderlake", DESIGN_INTEL, 5, 6, 0x7, true, CORE_MAIN},
        {"alder-lake-i9-12900k", 23, "alderlake", DESIGN_INTEL, 5, 6, 0x7, true, CORE_EFFICIENT},
        {"lunar-lake-288v", 0, "lunarlake", DESIGN_INTEL, 6, 10, 0xf, true, CORE_MAIN},
        {"lunar-lake-288v", 7, "lunarlake", DESIGN_INTEL, 6, 8, 0x77, true, CORE_EFFICIENT},
        {"k10-phenom-ii-940", 0, "k10", DESIGN_AMD_LEGACY, 0, 4, 0, false, CORE_MAIN},
        {"piledriver-fx-8350", 0, "bulldozer", DESIGN_AMD_EXTENDED, 0, 6, 0, false, CORE_MAIN},
        {"zen1-1700x", 0, "zen1", DESIGN_AMD_EXTENDED, 0, 6, 0, false, CORE_MAIN},
        {"instlatx64/hygon", 0, "hygon", DESIGN_AMD_EXTENDED, 0, 6, 0, false, CORE_MAIN},
        {"zen3-5600x3d", 0, "zen3", DESIGN_AMD_EXTENDED, 0, 6, 0, false, CORE_MAIN},
        {"zen4-7600x", 0, "zen4", DESIGN_AMD_V2, 0, 6, 0, false, CORE_MAIN},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        struct pmu_caps caps = caps_of(parts[i].dump, parts[i].cpu);

        assert_string_equal(caps.model ? caps.model->name : "",
                            parts[i].model ? parts[i].model : "");
        assert_int_equal(caps.design, parts[i].design);
        assert_int_equal(caps.version, parts[i].version);
        assert_int_equal(caps.general, BIT(parts[i].general) - 1);
        assert_int_equal(caps.fixed, parts[i].fixed);
        assert_int_equal(caps.general_width, 48);
        assert_int_equal(caps.fixed_width, parts[i].fixed ? 48 : 0);
        assert_int_equal(caps.is_hybrid, parts[i].is_hybrid);
        assert_int_equal(caps.core, parts[i].core);
        assert_int_equal(caps.has_capability_msr, caps.design == DESIGN_INTEL);
        assert_int_equal(pmu_generic_code(&caps, GENERIC_INSTRUCTIONS), 0xc0);
        assert_int_equal(pmu_generic_code(&caps, GENERIC_CYCLES), caps.version ? 0x3c : 0x76);
        assert_int_equal(!!(caps.code_bits & CODE_ANY_THREAD),
                         caps.version == 3 || caps.version == 4);
        assert_int_equal(!!(caps.code_bits & CODE_UNIT_MASK_2), caps.version == 6);
    }
}

static void test_arrow_lake_h_keeps_to_the_counters_of_version_5(void **state)
{
    (void)state;
    assert_int_equal(caps_of("instlatx64/arrow-lake-h", 0).general, 0xff);
}

static struct pmu_caps intel_with_leaf(u32 eax, u32 ebx, u32 edx, bool in_hypervisor)
{
    const struct cpuid_table cpuid = {3,
                                      {{0x0, 0, 0xa, 0x756e6547, 0x6c65746e, 0x49656e69},
                                       {0x1, 0, 0x6f6, 0, in_hypervisor ? 1U << 31 : 0, 0},
                                       {0xa, 0, eax, ebx, 0, edx}}};

    return pmu_caps_of(&cpuid);
}

static void test_event_is_missing_where_its_bit_is_set_or_beyond_the_length(void **state)
{
    struct pmu_caps caps = intel_with_leaf(0x06280201, BIT(4), 0, false);

    (void)state;
    assert_int_equal(pmu_generic_code(&caps, GENERIC_CACHE_REFERENCES), 0x4f2e);
    assert_int_equal(pmu_generic_code(&caps, GENERIC_CACHE_MISSES), 0);
    assert_int_equal(pmu_generic_code(&caps, GENERIC_BRANCHES), 0xc4);
    assert_int_equal(pmu_generic_code(&caps, GENERIC_BRANCH_MISSES), 0);
    assert_int_equal(pmu_generic_code(&caps, GENERIC_REF_CYCLES), 0);
}

static void test_early_core_2_has_fixed_counters_that_it_does_not_report(void **state)
{
    (void)state;
    assert_int_equal(intel_with_leaf(0x07280202, 0, 0, false).fixed, 0x7);
    assert_int_equal(intel_with_leaf(0x07280202, 0, 0, true).fixed, 0);
}

static void test_nonsense_in_the_leaf_means_no_counters(void **state)
{
    (void)state;
    assert_int_equal(intel_with_leaf(0, 0, 0, true).design, DESIGN_NONE);
    assert_int_equal(intel_with_leaf(0x07300002, 0, 0x603, true).design, DESIGN_NONE);
    assert_int_equal(intel_with_leaf(0x07ff0402, 0, 0x603, true).design, DESIGN_NONE);
    assert_int_equal(intel_with_leaf(0x07300402, 0, 0x003, true).fixed, 0);
}

static void assert_placed(const char *dump, const u64 *codes, const u8 *expected, size_t count)
{
    struct pmu_caps caps = caps_of(dump, 0);
    u8 counters[MAX_COUNTER_REQUESTS];
    u64 choices[ARRAY_SIZE(counters)];

    for (size_t i = 0; i < count; i++)
        choices[i] = pmu_counters_for(&caps, codes[i]);
    assert_int_equal(pmu_place(&caps, codes, choices, count, counters), expected != NULL);
    if (expected)
        assert_memory_equal(counters, expected, count);
}

static void test_fixed_counters_are_used_first(void **state)
{
    (void)state;
    assert_placed("skylake-i7-6700k", (u64[]){0xc4, 0x3c, 0xc0, 0x300, 0xc0},
                  (u8[]){0, FIXED(1), FIXED(0), FIXED(2), 1}, 5);
    assert_placed("skylake-i7-6700k", (u64[]){0x300, 0x300}, NULL, 2);
    assert_placed("skylake-i7-6700k", (u64[]){0xc4, 0xc4, 0xc4, 0xc4, 0xc4}, NULL, 5);
}

static void test_event_with_one_counter_gets_it_though_named_last(void **state)
{
    (void)state;
    assert_placed("haswell-i7-4770", (u64[]){0xc4, 0xc4, 0xc4, 0x148}, (u8[]){0, 1, 3, 2}, 4);
    assert_placed("alder-lake-i9-12900k", (u64[]){0xc4, 0xc5, 0x151, 0x81d0, 0x82d0, 0x1d1},
                  (u8[]){4, 5, 0, 1, 2, 3}, 6);
}

static void test_family_15h_counts_cycles_on_its_first_three(void **state)
{
    (void)state;
    assert_placed("piledriver-fx-8350", (u64[]){0xc0, 0x76, 0x76, 0x76}, (u8[]){3, 0, 1, 2}, 4);
    assert_placed("piledriver-fx-8350", (u64[]){0x76, 0x76, 0x76, 0x76}, NULL, 4);
}

static void test_zen_counts_flops_on_an_even_and_odd_pair(void **state)
{
    (void)state;
    assert_placed("zen3-5600x3d", (u64[]){0xc0, 0xff03, 0x0103}, (u8[]){4, 0, 2}, 3);
    assert_placed("zen3-5600x3d", (u64[]){0x103, 0x103, 0x103, 0xc0}, NULL, 4);
}

static struct counter_request_message request_of(const char *text, const struct pmu_model *model)
{
    struct event_list list = {0};

    events_parse(&list, text);
    assert_int_equal(list.events.count, 1);
    if (list.events.items->vendor_name)
        vendor_resolve(list.events.items, model);

    struct counter_request_message request = list.events.items->request;
    events_free(&list);
    return request;
}

static void test_generic_codes_agree_with_libpfm(void **state)
{
    static const struct {
        const char *dump;
        enum generic_event generic;
        const char *name;
    } pairs[] = {
        {"haswell-i7-4770", GENERIC_L1D_LOADS, "mem_uops_retired.all_loads"},
        {"haswell-i7-4770", GENERIC_L1I_MISSES, "icache.misses"},
        {"haswell-i7-4770", GENERIC_LLC_LOAD_MISSES, "mem_load_uops_retired.l3_miss"},
        {"haswell-i7-4770", GENERIC_DTLB_LOAD_MISSES, "dtlb_load_misses.miss_causes_a_walk"},
        {"haswell-i7-4770", GENERIC_ITLB_MISSES, "itlb_misses.miss_causes_a_walk"},
        {"skylake-i7-6700k", GENERIC_CACHE_MISSES, "longest_lat_cache.miss"},
        {"skylake-i7-6700k", GENERIC_L1D_LOAD_MISSES, "l1d.replacement"},
        {"skylake-i7-6700k", GENERIC_L1D_STORES, "mem_inst_retired.all_stores"},
        {"skylake-i7-6700k", GENERIC_L1I_MISSES, "icache_64b.iftag_miss"},
        {"skylake-i7-6700k", GENERIC_LLC_LOADS, "mem_load_retired.l2_miss"},
        {"skylake-i7-6700k", GENERIC_DTLB_STORE_MISSES, "dtlb_store_misses.walk_completed"},
        {"skylake-i7-6700k", GENERIC_REF_CYCLES, "unhalted_reference_cycles"},
        {"alder-lake-i9-12900k", GENERIC_L1I_MISSES, "l2_rqsts.all_code_rd"},
        {"alder-lake-i9-12900k", GENERIC_DTLB_LOAD_MISSES, "dtlb_load_misses.walk_completed"},
        {"alder-lake-i9-12900k", GENERIC_DTLB_STORE_MISSES, "dtlb_store_misses.walk_completed"},
        {"alder-lake-i9-12900k", GENERIC_ITLB_MISSES, "itlb_misses.walk_completed"},
        {"k10-phenom-ii-940", GENERIC_FRONT_END_STALLS, "decoder_empty"},
        {"k10-phenom-ii-940", GENERIC_DTLB_LOAD_MISSES, "l1_dtlb_and_l2_dtlb_miss.all"},
        {"k10-phenom-ii-940", GENERIC_ITLB_MISSES, "l1_itlb_miss_and_l2_itlb_miss.all"},
        {"zen1-1700x", GENERIC_BRANCH_MISSES, "retired_branch_instructions_mispredicted"},
        {"zen1-1700x", GENERIC_L1D_STORES, "ls_dispatch.store_dispatch"},
        {"zen4-7600x", GENERIC_L1D_LOADS, "ls_dispatch.ld_dispatch"},
        {"zen4-7600x", GENERIC_REF_CYCLES, "p0_freq_cycles_not_in_halt"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
        struct pmu_caps caps = caps_of(pairs[i].dump, 0);

        assert_int_equal(pmu_generic_code(&caps, pairs[i].generic),
                         request_of(pairs[i].name, caps.model).main_code);
    }
}

/* The bits are those of /sys/bus/event_source/devices/cpu/format on Linux. */
static void test_terms_fill_their_fields(void **state)
{
    static const struct {
        const char *text;
        u64 code, rings;
    } cases[] = {
        {"r01c2", 0x01c2, RING_USER | RING_KERNEL},
        {"r5301c2:u", 0x01c2, RING_USER},
        {"cpu/event=0x0e,umask=1,cmask=2,inv,edge/k", 0x0284010e, RING_KERNEL},
        {"cpu/event=0x18e,umask=0x1f/:uk", 0x100001f8e, RING_USER | RING_KERNEL},
        {"cpu/config=0x4f2e,any=0,name=mine/u", 0x4f2e, RING_USER},
        {"{cpu/r412e/}:k", 0x412e, RING_KERNEL},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_int_equal(request_of(cases[i].text, NULL).main_code, cases[i].code);
        assert_int_equal(request_of(cases[i].text, NULL).rings, cases[i].rings);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_real_processors_are_decoded),
        cmocka_unit_test(test_arrow_lake_h_keeps_to_the_counters_of_version_5),
        cmocka_unit_test(test_event_is_missing_where_its_bit_is_set_or_beyond_the_length),
        cmocka_unit_test(test_early_core_2_has_fixed_counters_that_it_does_not_report),
        cmocka_unit_test(test_nonsense_in_the_leaf_means_no_counters),
        cmocka_unit_test(test_fixed_counters_are_used_first),
        cmocka_unit_test(test_event_with_one_counter_gets_it_though_named_last),
        cmocka_unit_test(test_family_15h_counts_cycles_on_its_first_three),
        cmocka_unit_test(test_zen_counts_flops_on_an_even_and_odd_pair),
        cmocka_unit_test(test_generic_codes_agree_with_libpfm),
        cmocka_unit_test(test_terms_fill_their_fields),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
