/* Codes and their counters on each model. The figures are those of intel/perfmon and of Linux. */
#include <stdlib.h>

#include "host/events/vendor.h"
#include "lib/pmu/placement.h"
#include "lib/string.h"
#include "tests/unit/unit.h"

#define FIXED(n) BIT(FIRST_FIXED_COUNTER + (n))
#define ALL      0xff
#define E_CORE   0x100 /* with a model */

static struct pmu_caps caps_of(const char *vendor, u32 signature, bool is_e_core, u32 hidden_events)
{
    u32 name[3];

    memcpy(name, vendor, sizeof(name));

    const struct cpuid_table cpuid = {
        .count = 6,
        .leaves = {{.leaf = 0, .ebx = name[0], .edx = name[1], .ecx = name[2]},
                   {.leaf = 1, .eax = signature},
                   {.leaf = 7, .edx = is_e_core ? BIT(15) : 0},
                   {.leaf = 0xa,
                    .eax = 0x07300805,
                    .ebx = hidden_events,
                    .ecx = is_e_core ? 0x77 : 0xf,
                    .edx = 0x603},
                   {.leaf = 0x1a, .eax = 0x20000000},
                   {.leaf = 0x80000001, .ecx = signature >= 0x600000 ? BIT(23) : 0}},
    };

    return pmu_caps_of(&cpuid);
}

/* With eight general counters, whatever the model. */
static struct pmu_caps intel(u32 model)
{
    return caps_of("GenuineIntel", (model & 0xf0) << 12 | 0x600 | (model & 0xf) << 4,
                   model & E_CORE, 0);
}

static struct pmu_caps amd(u32 family)
{
    return caps_of("AuthenticAMD", (family - 0xf) << 20 | 0xf00, false, 0);
}

struct wired {
    u32 model;
    u64 code, counters;
};

static void assert_wired(struct pmu_caps (*part)(u32), const struct wired *wired)
{
    for (; wired->model; wired++) {
        struct pmu_caps caps = part(wired->model);
        u64 counters = pmu_counters_for(&caps, wired->code);

        if (counters != wired->counters)
            fail_msg("%#x: %#lx gets %#lx", wired->model, wired->code, counters);
    }
}

static void test_older_intel_parts_tie_events_to_counters(void **state)
{
    (void)state;
    assert_wired(intel, (struct wired[]){{0x0f, 0x0010, 0x1},
                                         {0x17, 0x0012, 0x2},
                                         {0x17, 0x01cb, 0x1},
                                         {0x1d, 0x0019, 0x2},
                                         {0x1a, 0x0151, 0x3},
                                         {0x2e, 0x014c, 0x3},
                                         {0x2c, 0x0160, 0x1},
                                         {0x2f, 0x01b3, 0x1},
                                         {0x2a, 0x0148, 0x4},
                                         {0x2d, 0x02a3, 0x4},
                                         {0x3a, 0x0ca3, 0x4},
                                         {0x3e, 0x01d1, 0xf},
                                         {0x2a, 0x019c, 0xf},
                                         {0x2a, 0x0279, 0xf},
                                         {0x2a, 0x180010e, 0xf},
                                         {0x2a, 0x18001c2, 0xf},
                                         {0}});
}

static void test_lion_cove_has_its_own_constraints(void **state)
{
    (void)state;
    assert_wired(intel, (struct wired[]){{0xbd, 0x0148, 0x4},
                                         {0xc5, 0x0175, 0x4},
                                         {0xc6, 0x01b1, 0x8},
                                         {0xcc, 0x10a4, 0x8},
                                         {0xd5, 0x02cd, 0x3},
                                         {0xbd, 0x81d0, 0xf},
                                         {0xbd, 0x0e12, ALL},
                                         {0}});
}

static void test_events_that_are_free_get_every_counter(void **state)
{
    (void)state;
    assert_wired(intel, (struct wired[]){{0x8f, 0x01ae, ALL},
                                         {0x8f, 0x04a3, ALL},
                                         {0x8f, 0x01b1, ALL},
                                         {0x8f, 0x0e12, 0xf},
                                         {0x8f, 0x08a3, 0xf},
                                         {0x8f, 0x02cd, 0x1},
                                         {0x7e, 0x010e, ALL},
                                         {0x7e, 0x0e08, 0xf},
                                         {0xbd | E_CORE, 0x0e08, ALL},
                                         {0xaf, 0x81d0, ALL},
                                         {0}});
}

static void test_fixed_counters_take_their_own_codes(void **state)
{
    (void)state;
    assert_wired(intel, (struct wired[]){{0x5e, 0x01c0, 0x2},
                                         {0x7e, 0x01c0, FIXED(0)},
                                         {0x8f, 0x0400, FIXED(3)},
                                         {0x8f, 0x0500, 0},
                                         {0xbd | E_CORE, 0x0500, FIXED(4)},
                                         {0xbd | E_CORE, 0x0700, FIXED(6)},
                                         {0xbd | E_CORE, 0x0400, 0},
                                         {0}});
}

static void test_code_that_needs_a_register_that_we_do_not_set_gets_no_counter(void **state)
{
    (void)state;
    assert_wired(intel, (struct wired[]){{0x1a, 0x100b, 0},
                                         {0x3c, 0x01cd, 0},
                                         {0xbe, 0x05d0, 0},
                                         {0xaf, 0x0127, 0},
                                         {0xfe, 0x012a, 0},
                                         {0}});
}

static void test_family_15h_tells_events_apart_by_their_high_bits(void **state)
{
    (void)state;
    assert_wired(amd, (struct wired[]){{0x15, 0x1000000c0, 0x38},
                                       {0x15, 0x00c0, 0x3f},
                                       {0x15, 0x008f, 0x1},
                                       {0x15, 0x100000087, 0x1},
                                       {0x15, 0x0087, 0x7},
                                       {0x15, 0x00e0, 0},
                                       {0}});
}

static void test_only_old_amd_parts_share_counters_in_a_package(void **state)
{
    struct pmu_caps k10 = amd(0x10), zen = amd(0x17);

    (void)state;
    assert_true(pmu_counts_for_package(&k10, 0x07e0));
    assert_true(pmu_counts_for_package(&k10, 0x40000f7e1));
    assert_false(pmu_counts_for_package(&k10, 0x00d1));
    assert_false(pmu_counts_for_package(&zen, 0x07e0));
}

/* Zen 5 has two FMAs and two adds of 16 floats each, and boosts to under twice its base clock. */
static void test_paired_counter_is_read_before_the_fastest_core_can_wrap_it(void **state)
{
    struct pmu_caps zen = amd(0x1a);

    (void)state;
    assert_true(pmu_most_events_a_tick(&zen, 0xff03) >= (u64)2 * (2 * 2 + 2) * 16);
}

static void test_current_processors_have_cache_events(void **state)
{
    static const struct {
        u32 model;
        const char *name;
        u64 l1d_misses, dtlb_misses;
    } parts[] = {
        {0xb5, "meteorlake", 0x0151, 0x0e12},
        {0xd7, "alderlake", 0x0151, 0x0e12},
        {0xbd, "lunarlake", 0x0551, 0x0e12},
        {0xc6 | E_CORE, "arrowlake", 0, 0x0e08},
        {0xcc, "pantherlake", 0x0551, 0x0e12},
        {0xaf, "sierraforest", 0, 0x0e08},
        {0xdd, "clearwaterforest", 0, 0x0e08},
        {0x66, "skylake", 0x0151, 0x0e08},
        {0x7a, "goldmont", 0, 0},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        struct pmu_caps caps = intel(parts[i].model);

        assert_string_equal(caps.model ? caps.model->name : "", parts[i].name);
        assert_int_equal(pmu_generic_code(&caps, GENERIC_L1D_LOAD_MISSES), parts[i].l1d_misses);
        assert_int_equal(pmu_generic_code(&caps, GENERIC_DTLB_LOAD_MISSES), parts[i].dtlb_misses);
    }
}

static void test_zen_counts_itlb_misses_for_every_page_size(void **state)
{
    struct pmu_caps zen3 = amd(0x19);

    (void)state;
    assert_int_equal(pmu_generic_code(&zen3, GENERIC_ITLB_MISSES), 0xff85);
}

static void test_aaj80_gets_executed_branch_misses_on_nehalem_alone(void **state)
{
    struct pmu_caps nehalem = caps_of("GenuineIntel", 0x106a5, false, BIT(6));
    struct pmu_caps skylake = caps_of("GenuineIntel", 0x506e3, false, BIT(6)), sound = intel(0x1a);

    (void)state;
    assert_int_equal(pmu_generic_code(&nehalem, GENERIC_BRANCH_MISSES), 0x7f89);
    assert_int_equal(pmu_generic_code(&sound, GENERIC_BRANCH_MISSES), 0xc5);
    assert_int_equal(pmu_generic_code(&skylake, GENERIC_BRANCH_MISSES), 0);
}

static u64 code_of_name(const struct pmu_model *model, const char *name)
{
    struct event_list list = {0};

    events_parse(&list, name);
    if (list.events.items->vendor_name)
        vendor_resolve(list.events.items, model);

    u64 code = list.events.items->request.main_code;

    events_free(&list);
    return code;
}

static void test_names_have_intels_codes_where_libpfm_has_others(void **state)
{
    static const struct {
        u32 model;
        const char *name;
        u64 code;
    } names[] = {
        {0x7e, "topdown.backend_bound_slots", 0x02a4},
        {0x8f, "TOPDOWN:BACKEND_BOUND_SLOTS:c=2", 0x020002a4},
        {0x97, "topdown.bad_spec_slots", 0x04a4},
        {0x8f, "topdown.br_mispredict_slots", 0x08a4},
        {0x8f, "topdown.memory_bound_slots:u", 0x10a4},
        {0x8f, "topdown.slots", 0x0400},
        {0x6a, "mem_load_misc_retired.uc", 0x04d4},
        {0x5c, "cpu_clk_unhalted.ref", 0x013c},
        {0x5c, "cpu_clk_unhalted.core_p", 0x003c},
        {0x8f, "arith.idiv_active", 0x010008b0},
        {0x8f, "arith.int_divider_active", 0x010008b0},
        {0x8f, "arith.idiv_active:c=2", 0x020008b0},
        {0x8f, "mem_trans_retired.store_sample", 0x02cd},
        {0x3e, "move_elimination.int_eliminated", 0x0158},
        {0x3a, "move_elimination.int_not_eliminated", 0x0458},
        {0x3c, "move_elimination.int_eliminated", 0x0158},
        {0x1a, "macro_insts.fusions_decoded", 0x01a6},
        {0x2c, "mem_uncore_retired.remote_dram", 0x100f},
        {0x25, "mem_uncore_retired.remote_dram", 0x200f},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        assert_int_equal(code_of_name(intel(names[i].model).model, names[i].name), names[i].code);
}

static bool is_a_fixed_counters(const char *name)
{
    static const char *const endings[] = {".any",     ".prec_dist",       ".core", ".thread",
                                          ".ref_tsc", "reference_cycles", ".slots"};

    for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
        if (strstr(name, endings[i]) && !strcmp(strstr(name, endings[i]), endings[i]))
            return true;
    }
    return false;
}

static void test_no_other_listed_name_lands_on_a_fixed_counter(void **state)
{
    size_t seen = 0;

    (void)state;
    for (const struct pmu_model *model = pmu_models; model->vendor == VENDOR_INTEL; model++) {
        struct vendor_events list = {0};

        vendor_list(&list, model, CORE_MAIN);
        for (size_t i = 0; i < list.events.count; i++) {
            if (!(list.events.items[i].code & CODE_SELECT) &&
                !is_a_fixed_counters(list.events.items[i].name))
                fail_msg("%s: %s", model->name, list.events.items[i].name);
        }
        seen += list.events.count;
        vendor_list_free(&list);
    }
    assert_true(seen > 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_older_intel_parts_tie_events_to_counters),
        cmocka_unit_test(test_lion_cove_has_its_own_constraints),
        cmocka_unit_test(test_events_that_are_free_get_every_counter),
        cmocka_unit_test(test_fixed_counters_take_their_own_codes),
        cmocka_unit_test(test_code_that_needs_a_register_that_we_do_not_set_gets_no_counter),
        cmocka_unit_test(test_family_15h_tells_events_apart_by_their_high_bits),
        cmocka_unit_test(test_only_old_amd_parts_share_counters_in_a_package),
        cmocka_unit_test(test_paired_counter_is_read_before_the_fastest_core_can_wrap_it),
        cmocka_unit_test(test_current_processors_have_cache_events),
        cmocka_unit_test(test_zen_counts_itlb_misses_for_every_page_size),
        cmocka_unit_test(test_aaj80_gets_executed_branch_misses_on_nehalem_alone),
        cmocka_unit_test(test_names_have_intels_codes_where_libpfm_has_others),
        cmocka_unit_test(test_no_other_listed_name_lands_on_a_fixed_counter),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
