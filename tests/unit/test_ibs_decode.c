/* IBS registers, written by AMD's bit numbers, as real processors' CPUID says to read them. */
#include "lib/ibs/decode.h"
#include "tests/unit/real_cpuid.h"
#include "tests/unit/unit.h"

#define RIP      0x401234
#define LINEAR   0x7fff12345678
#define PHYSICAL 0x12345678
#define TARGET   0x405000

/* DATA */
#define RETURN      BIT(34)
#define TAKEN       BIT(35)
#define MISPREDICT  BIT(36)
#define BRANCH      BIT(37)
#define RIP_INVALID BIT(38)

/* DATA2 */
#define REMOTE BIT(4)
#define OWNED  BIT(5)

/* DATA3 */
#define LOAD           BIT(0)
#define STORE          BIT(1)
#define L1_TLB_MISS    BIT(2)
#define L2_TLB_MISS    BIT(3)
#define L1_MISS        BIT(7)
#define UNCACHED       BIT(14)
#define JOINED         BIT(16)
#define LINEAR_VALID   BIT(17)
#define PHYSICAL_VALID BIT(18)
#define L2_MISS        BIT(20)
#define PREFETCH       BIT(21)
#define LATENCY(n)     ((u64)(n) << 32)
#define FAR_LOAD       (LOAD | L1_MISS | L2_MISS)

/* FETCH_CTL */
#define COMPLETED            BIT(50)
#define FETCH_L1_MISS        BIT(51)
#define FETCH_PHYSICAL_VALID BIT(52)
#define PAGE_CODE(n)         ((u64)(n) << 53)
#define FETCH_L2_MISS        BIT(58)

#define K10        "k10-phenom-ii-940"
#define PILEDRIVER "piledriver-fx-8350"
#define ZEN1       "zen1-1700x"
#define ZEN3       "zen3-5600x3d"
#define ZEN4       "zen4-7600x"

/* No dump is of these. They are a neighbour's, with this signature. */
#define BULLDOZER_SIGNATURE   0x00600f12
#define STEAMROLLER_SIGNATURE 0x00630f01
#define MILAN_SIGNATURE       0x00a00f11

static struct cpuid_leaf *leaf_of(struct cpuid_table *table, u32 number)
{
    struct cpuid_leaf *leaf = table->leaves;

    while (leaf->leaf != number)
        assert_true(++leaf < table->leaves + table->count);
    return leaf;
}

static struct ibs_caps caps_of(const char *name)
{
    struct cpuid_table table = real_cpuid(name, 0);

    return ibs_caps_of(&table);
}

static struct ibs_caps caps_with_signature(const char *name, u32 signature)
{
    struct cpuid_table table = real_cpuid(name, 0);

    leaf_of(&table, 1)->eax = signature;
    return ibs_caps_of(&table);
}

/* This part's firmware hides IBS, so the dump needs the bit put back. */
static struct ibs_caps zen1_enabled(void)
{
    struct cpuid_table table = real_cpuid(ZEN1, 0);

    leaf_of(&table, 0x80000001)->ecx |= (u32)BIT(10);
    return ibs_caps_of(&table);
}

static struct sampled_op op_of(struct ibs_caps caps, u64 data, u64 data2, u64 data3)
{
    const u64 values[] = {0, RIP, data, data2, data3, LINEAR, PHYSICAL, TARGET};

    return ibs_decode_op(&caps, values, ARRAY_SIZE(values));
}

static struct ibs_fetch fetch_of(struct ibs_caps caps, u64 control, u64 linear)
{
    return ibs_decode_fetch(&caps, (const u64[]){control, linear, PHYSICAL});
}

static void test_amd_parts_offer_what_their_generation_has(void **state)
{
    static const struct {
        const char *dump;
        u64 longest_period;
        bool branch_target, fetch_refill_latency, zen4;
    } parts[] = {
        {K10, 0xffff0, false, false, false},
        {PILEDRIVER, 0x7fffff0, true, false, false},
        {ZEN3, 0x7fffff0, true, true, false},
        {ZEN4, 0x7fffff0, true, true, true},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        struct cpuid_table table = real_cpuid(parts[i].dump, 0);
        struct ibs_caps caps = ibs_caps_of(&table);

        assert_null(ibs_why_absent(&table));
        assert_true(caps.op && caps.fetch && caps.counts_ops && !caps.data4);
        assert_int_equal(ibs_max_op_period(&caps), parts[i].longest_period);
        assert_int_equal(caps.branch_target, parts[i].branch_target);
        assert_int_equal(caps.fetch_refill_latency, parts[i].fetch_refill_latency);
        assert_int_equal(caps.zen4, parts[i].zen4);
    }
}

static void test_intel_parts_have_none_and_first_zen_has_it_hidden(void **state)
{
    static const char *const intel[] = {"haswell-i7-4770", "broadwell-i7-5775c", "skylake-i7-6700k",
                                        "alder-lake-i9-12900k", "lunar-lake-288v"};
    struct cpuid_table zen1 = real_cpuid(ZEN1, 0);

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(intel); i++)
        assert_int_equal(caps_of(intel[i]).presence, IBS_ABSENT);
    assert_int_equal(ibs_caps_of(&zen1).presence, IBS_HIDDEN);
    assert_string_equal(
        ibs_why_absent(&zen1),
        "the firmware hides this processor's IBS; enable IBS in the firmware set-up");
}

static void test_flags_that_are_not_valid_mean_plain_sampling(void **state)
{
    struct cpuid_table table = real_cpuid(ZEN4, 0);

    (void)state;
    leaf_of(&table, 0x8000001b)->eax &= ~1u;

    struct ibs_caps caps = ibs_caps_of(&table);
    assert_true(caps.op && caps.fetch);
    assert_false(caps.counts_ops || caps.extended_period || caps.zen4);
}

static void test_errata_go_by_family_and_model(void **state)
{
    const struct {
        struct ibs_caps caps;
        struct ibs_errata errata;
    } parts[] = {
        {caps_of(K10), {.e420 = true, .lvt_unassigned = true}},
        {caps_with_signature(PILEDRIVER, BULLDOZER_SIGNATURE), {.e718 = true}},
        {caps_of(PILEDRIVER), {.e718 = true}},
        {caps_with_signature(PILEDRIVER, STEAMROLLER_SIGNATURE), {0}},
        {zen1_enabled(), {.fetch_count_sticks = true}},
        {caps_with_signature(ZEN3, MILAN_SIGNATURE),
         {.e1197 = true, .e1238 = true, .e1293 = true, .e1347 = true, .line_state_void = true}},
        {caps_of(ZEN3), {.line_state_void = true}},
        {caps_of(ZEN4), {0}},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
        assert_memory_equal(&parts[i].caps.errata, &parts[i].errata, sizeof(struct ibs_errata));
}

static void test_each_generation_has_its_own_source_codes(void **state)
{
    static const struct {
        const char *dump;
        u64 data2;
        enum data_source source;
        bool remote;
    } cases[] = {
        {K10, 1, DATA_SOURCE_L3, false},
        {K10, 2 | REMOTE, DATA_SOURCE_REMOTE_CACHE, true},
        {K10, 3 | REMOTE, DATA_SOURCE_REMOTE_DRAM, true},
        {ZEN3, 0, DATA_SOURCE_UNKNOWN, false},
        {ZEN3, 1, DATA_SOURCE_UNKNOWN, false},
        {ZEN3, 2, DATA_SOURCE_L3, false},
        {ZEN3, 3, DATA_SOURCE_DRAM, false},
        {ZEN3, 3 | BIT(6), DATA_SOURCE_DRAM, false},
        {ZEN3, 3 | REMOTE, DATA_SOURCE_REMOTE_DRAM, true},
        {ZEN3, 4, DATA_SOURCE_REMOTE_CACHE, true},
        {ZEN3, 5, DATA_SOURCE_UNKNOWN, false},
        {ZEN3, 7, DATA_SOURCE_IO, false},
        {ZEN4, 1, DATA_SOURCE_L3, false},
        {ZEN4, 2, DATA_SOURCE_NEAR_CACHE, false},
        {ZEN4, 3, DATA_SOURCE_DRAM, false},
        {ZEN4, 3 | BIT(6), DATA_SOURCE_UNKNOWN, false},
        {ZEN4, 3 | REMOTE, DATA_SOURCE_REMOTE_DRAM, true},
        {ZEN4, 4, DATA_SOURCE_UNKNOWN, false},
        {ZEN4, 5, DATA_SOURCE_REMOTE_CACHE, true},
        {ZEN4, 6, DATA_SOURCE_SLOW_MEMORY, false},
        {ZEN4, 7, DATA_SOURCE_IO, false},
        {ZEN4, BIT(6) | REMOTE, DATA_SOURCE_SLOW_MEMORY, true}, /* code 8 */
        {ZEN4, BIT(6) | 4, DATA_SOURCE_SLOW_MEMORY, false},     /* code 12 */
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct sampled_op op = op_of(caps_of(cases[i].dump), 0, cases[i].data2, FAR_LOAD);

        assert_int_equal(op.source, cases[i].source);
        assert_int_equal(op.remote, cases[i].remote);
    }
}

static void test_source_and_latency_count_only_for_a_load_that_went_so_far(void **state)
{
    static const struct {
        u64 data3;
        enum data_source source;
        u16 latency;
    } cases[] = {
        {L1_MISS | L2_MISS, DATA_SOURCE_NONE, 0},
        {LOAD, DATA_SOURCE_L1, 0},
        {LOAD | L1_MISS, DATA_SOURCE_L2, 300},
        {FAR_LOAD, DATA_SOURCE_REMOTE_DRAM, 300},
        {FAR_LOAD | STORE, DATA_SOURCE_REMOTE_DRAM, 300},
        {FAR_LOAD | PREFETCH, DATA_SOURCE_REMOTE_DRAM, 0},
        {FAR_LOAD | UNCACHED, DATA_SOURCE_UNCACHED, 0},
        {STORE | L1_MISS | L2_MISS, DATA_SOURCE_STORE_MISS, 0},
        {STORE | L1_MISS | L2_MISS | JOINED, DATA_SOURCE_PENDING, 0},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct sampled_op op = op_of(caps_of(ZEN4), 0, 3 | REMOTE, cases[i].data3 | LATENCY(300));

        assert_int_equal(op.source, cases[i].source);
        assert_int_equal(op.remote, cases[i].source == DATA_SOURCE_REMOTE_DRAM);
        assert_int_equal(op.latency, cases[i].latency);
    }
    assert_int_equal(op_of(caps_of(ZEN4), 0, 7, LOAD | UNCACHED).source, DATA_SOURCE_IO);
}

static void test_family_10h_needs_no_l2_miss_bit(void **state)
{
    (void)state;
    assert_int_equal(op_of(caps_of(K10), 0, 3, LOAD | L1_MISS).source, DATA_SOURCE_DRAM);
    assert_int_equal(op_of(caps_of(K10), 0, 0, LOAD | L1_MISS).source, DATA_SOURCE_L2);
    assert_int_equal(op_of(caps_of(K10), 0, 3, STORE | L1_MISS).source, DATA_SOURCE_UNKNOWN);
}

static void test_addresses_need_their_valid_bits(void **state)
{
    struct ibs_caps caps = caps_of(ZEN3);
    struct sampled_op neither = op_of(caps, 0, 0, LOAD | L1_TLB_MISS);
    struct sampled_op linear = op_of(caps, 0, 0, LOAD | LINEAR_VALID);
    struct sampled_op physical = op_of(caps, 0, 0, STORE | PHYSICAL_VALID);

    (void)state;
    assert_false(neither.has_linear || neither.has_physical || neither.linear || neither.physical);
    assert_int_equal(neither.tlb, TLB_UNKNOWN);
    assert_true(linear.has_linear && linear.linear == LINEAR && !linear.has_physical);
    assert_true(physical.has_physical && physical.physical == PHYSICAL && !physical.has_linear);
    assert_false(op_of(caps, 0, 0, LINEAR_VALID | PHYSICAL_VALID).has_linear);

    assert_int_equal(neither.rip, RIP);
    assert_false(op_of(caps, RIP_INVALID, 0, 0).has_rip);
    assert_true(op_of(caps_of(K10), RIP_INVALID, 0, 0).has_rip); /* where the bit is reserved */
}

static void test_branch_bits_need_a_branch(void **state)
{
    struct sampled_op other = op_of(caps_of(ZEN3), RETURN | TAKEN | MISPREDICT, 0, 0);
    struct sampled_op branch = op_of(caps_of(ZEN3), BRANCH | RETURN | TAKEN | MISPREDICT, 0, 0);

    (void)state;
    assert_false(other.is_return || other.taken || other.mispredicted || other.branch_target);
    assert_true(branch.is_return && branch.taken && branch.mispredicted);
    assert_int_equal(branch.branch_target, TARGET);
    assert_int_equal(op_of(caps_of(K10), BRANCH, 0, 0).branch_target, 0);
}

static void test_tlb_page_size_and_width(void **state)
{
    static const struct {
        u64 data3;
        enum tlb_result tlb;
        u64 page_size;
    } cases[] = {
        {0, TLB_L1_HIT, 4 * KIB},
        {BIT(4), TLB_L1_HIT, 2 * MIB},
        {BIT(5), TLB_L1_HIT, GIB},
        {L1_TLB_MISS, TLB_L2_HIT, 4 * KIB},
        {L1_TLB_MISS | BIT(6), TLB_L2_HIT, 2 * MIB},
        {L1_TLB_MISS | BIT(19), TLB_L2_HIT, GIB},
        {L1_TLB_MISS | L2_TLB_MISS, TLB_MISS, 0},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct sampled_op op =
            op_of(caps_of(ZEN3), 0, 0, LOAD | LINEAR_VALID | i << 22 | cases[i].data3);

        assert_int_equal(op.tlb, cases[i].tlb);
        assert_int_equal(op.page_size, cases[i].page_size);
        assert_int_equal(op.width, BIT(i) / 2);
    }
}

static void test_line_state_is_void_on_zen_3(void **state)
{
    (void)state;
    assert_true(op_of(zen1_enabled(), 0, 2, FAR_LOAD).modified);
    assert_true(op_of(caps_of(ZEN4), 0, 5, FAR_LOAD).modified);
    assert_false(op_of(caps_of(ZEN4), 0, 5 | OWNED, FAR_LOAD).modified);
    assert_false(op_of(caps_of(ZEN4), 0, 3, FAR_LOAD).modified);
    assert_false(op_of(caps_of(ZEN3), 0, 2, FAR_LOAD).modified);
}

static void test_erratum_1293(void **state)
{
    struct ibs_caps milan = caps_with_signature(ZEN3, MILAN_SIGNATURE);

    (void)state;
    assert_int_equal(op_of(milan, 0, 3, FAR_LOAD).source, DATA_SOURCE_DRAM);
    assert_int_equal(op_of(milan, 0, 3, FAR_LOAD | JOINED).source, DATA_SOURCE_PENDING);
    assert_int_equal(op_of(milan, 0, 3, FAR_LOAD | PREFETCH).source, DATA_SOURCE_UNKNOWN);
    assert_int_equal(op_of(milan, 0, 0, LOAD | L1_MISS | PREFETCH).source, DATA_SOURCE_UNKNOWN);
    assert_int_equal(op_of(caps_of(ZEN3), 0, 3, FAR_LOAD | JOINED).source, DATA_SOURCE_DRAM);
}

static void test_fetch_fields_need_their_valid_bits(void **state)
{
    u64 control = FETCH_L2_MISS | PAGE_CODE(1) | BIT(55) | BIT(60) | BIT(61) | LATENCY(40);
    struct ibs_fetch cut_short = fetch_of(caps_of(ZEN3), control, RIP);
    struct ibs_fetch whole =
        fetch_of(caps_of(ZEN4), control | COMPLETED | FETCH_PHYSICAL_VALID, RIP);

    (void)state;
    assert_false(cut_short.l2_miss || cut_short.physical || cut_short.page_size);
    assert_false(cut_short.op_cache_miss || cut_short.l3_miss); /* reserved before Zen 4 */
    assert_true(whole.l2_miss && whole.op_cache_miss && whole.l3_miss);
    assert_int_equal(whole.physical, PHYSICAL);
    assert_int_equal(whole.page_size, 2 * MIB);
    assert_int_equal(whole.tlb, TLB_L2_HIT);
    assert_int_equal(whole.latency, 40);
}

static void test_errata_1197_1238_and_1347(void **state)
{
    struct ibs_caps milan = caps_with_signature(ZEN3, MILAN_SIGNATURE), vermeer = caps_of(ZEN3);
    u64 control = FETCH_L1_MISS | FETCH_PHYSICAL_VALID | PAGE_CODE(2);

    (void)state;
    assert_true(fetch_of(milan, control, 0).is_void);
    assert_false(fetch_of(milan, control, RIP).is_void || fetch_of(vermeer, control, 0).is_void);
    assert_false(fetch_of(milan, control, RIP).cache_miss);
    assert_true(fetch_of(vermeer, control, RIP).cache_miss);
    assert_int_equal(fetch_of(milan, control, RIP).page_size, 2 * MIB);
    assert_int_equal(fetch_of(vermeer, control, RIP).page_size, GIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_amd_parts_offer_what_their_generation_has),
        cmocka_unit_test(test_intel_parts_have_none_and_first_zen_has_it_hidden),
        cmocka_unit_test(test_flags_that_are_not_valid_mean_plain_sampling),
        cmocka_unit_test(test_errata_go_by_family_and_model),
        cmocka_unit_test(test_each_generation_has_its_own_source_codes),
        cmocka_unit_test(test_source_and_latency_count_only_for_a_load_that_went_so_far),
        cmocka_unit_test(test_family_10h_needs_no_l2_miss_bit),
        cmocka_unit_test(test_addresses_need_their_valid_bits),
        cmocka_unit_test(test_branch_bits_need_a_branch),
        cmocka_unit_test(test_tlb_page_size_and_width),
        cmocka_unit_test(test_line_state_is_void_on_zen_3),
        cmocka_unit_test(test_erratum_1293),
        cmocka_unit_test(test_fetch_fields_need_their_valid_bits),
        cmocka_unit_test(test_errata_1197_1238_and_1347),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
