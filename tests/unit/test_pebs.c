/* PEBS on real processors' CPUID, and the formats and registers that no profile of the model has.
 */
#include "arch/msr.h"
#include "host/trace/pebs.h"
#include "lib/pmu/events.h"
#include "lib/unwind/transfer.h"
#include "lib/wire/counters.h"
#include "tests/unit/real_cpuid.h"
#include "tests/unit/unit.h"

#define FIXED(n)       BIT(32 + (n))
#define FORMAT(n)      ((u64)(n) << 8 | 0xc0)
#define BASELINE(n)    (FORMAT(n) | BIT(14))
#define PEBS_IS_OFF    BIT(12)
#define PEBS_ENABLE    0x3f1
#define LATENCY_MSR    0x3f6
#define ALL_REGISTERS  0x700
#define WORD(offset)   ((offset) / sizeof(u64))
#define MARKED(offset) (0x1000 + (offset))

static u64 registers[ALL_REGISTERS];

static void fake_write(u32 msr, u64 value)
{
    registers[msr] = value;
}

#define msr_write                fake_write
#define pmc_add                  fake_add
#define msr_try_read(msr, value) (*(value) = registers[msr], true)
/* NOLINTNEXTLINE(bugprone-suspicious-include) */
#include "drivers/pebs.c"

const struct pmc *fake_add(struct pmc_bank *bank, unsigned number, u64 control)
{
    bank->counters[0] =
        (struct pmc){.sign = BIT(47), .global_bit = BIT(number), .control = control};
    return bank->counters;
}

static struct pmu_caps caps_of(const char *name, unsigned cpu)
{
    struct cpuid_table cpuid = real_cpuid(name, cpu);

    return pmu_caps_of(&cpuid);
}

/*
 * As Linux's tables of PEBS constraints have it, within the counters that CPUID lists. The dumps
 * hold no registers, so each part's format is given here.
 */
static void test_real_processors_get_what_linux_gives_them(void **state)
{
    static const struct {
        const char *dump;
        unsigned cpu;
        u64 capabilities, cycles;
        u64 loads, load_counters, helper, stores, store_counters, even_instructions;
    } parts[] = {
        /* clang-format off */
        {"haswell-i7-4770", 0, FORMAT(2), 0x108001c2, 0x01cd, 0xf, 0, 0x82d0, 0xf, BIT(1)},
        {"broadwell-i7-5775c", 0, FORMAT(2), 0x108001c2, 0x01cd, 0xf, 0, 0x82d0, 0xf, BIT(1)},
        {"skylake-i7-6700k", 0, FORMAT(3), 0x108000c0, 0x01cd, 0xf, 0, 0x82d0, 0xf, BIT(1)},
        {"instlatx64/sapphire-rapids", 0, BASELINE(4), 0x3c, 0x01cd, 0xfe, 0x8203, 0x02cd, 1, FIXED(0)},
        {"instlatx64/alder-lake-no-e-cores", 0, BASELINE(4), 0x3c, 0x01cd, 0xfe, 0x8203, 0x02cd, 1, FIXED(0)},
        {"alder-lake-i9-12900k", 0, BASELINE(4), 0x3c, 0x01cd, 0x3e, 0x8203, 0x02cd, 1, FIXED(0)},
        {"alder-lake-i9-12900k", 23, BASELINE(4), 0x3c, 0x05d0, 0x3, 0, 0x06d0, 0x3f, FIXED(0) | 1},
        {"instlatx64/raptor-lake", 0, BASELINE(4), 0x3c, 0x01cd, 0x3e, 0x8203, 0x02cd, 1, FIXED(0)},
        {"instlatx64/arrow-lake-h", 0, BASELINE(5), 0x3c, 0x01cd, 0xfc, 0, 0x02cd, 0x3, FIXED(0)},
        {"lunar-lake-288v", 0, BASELINE(6), 0x3c, 0x01cd, 0x3fc, 0, 0x02cd, 0x3, FIXED(0)},
        {"lunar-lake-288v", 7, BASELINE(6), 0x3c, 0x05d0, 0x3, 0, 0x06d0, 0xff, FIXED(0) | 0x3},
        /* clang-format on */
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        struct pmu_caps caps = caps_of(parts[i].dump, parts[i].cpu);
        struct pebs_caps pebs = pebs_caps_of(&caps, parts[i].capabilities, 0);
        enum pebs_design design = caps.pebs_design;
        u64 instructions = pebs_precise_form(design, CODE_INSTRUCTIONS, PRECISION_EVEN);

        assert_int_equal(pebs_best_precision(&caps, &pebs), PRECISION_EVEN);
        assert_int_equal(pebs_precise_form(design, 0x3c, PRECISION_EXACT), parts[i].cycles);
        assert_true(pebs_counters_for(&caps, &pebs, parts[i].cycles, PRECISION_EXACT));
        assert_int_equal(pebs_timed_load_code(design), parts[i].loads);
        assert_int_equal(pebs_counters_for(&caps, &pebs, parts[i].loads, PRECISION_EXACT),
                         parts[i].load_counters);
        assert_int_equal(pebs_helper_code(design, parts[i].loads), parts[i].helper);
        assert_int_equal(pebs_store_code(design), parts[i].stores);
        assert_int_equal(pebs_counters_for(&caps, &pebs, parts[i].stores, PRECISION_EXACT),
                         parts[i].store_counters);
        assert_int_equal(pebs_counters_for(&caps, &pebs, instructions, PRECISION_EVEN),
                         parts[i].even_instructions);
        assert_int_equal(pebs_caps_of(&caps, parts[i].capabilities, PEBS_IS_OFF).presence,
                         PEBS_HIDDEN);
        assert_int_equal(pebs_caps_of(&caps, FORMAT(7), 0).presence, PEBS_OTHER_FORMAT);
    }
}

static void test_other_vendors_have_none(void **state)
{
    static const char *const dumps[] = {"k10-phenom-ii-940", "piledriver-fx-8350",
                                        "zen1-1700x",        "zen3-5600x3d",
                                        "zen4-7600x",        "instlatx64/hygon"};

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(dumps); i++) {
        struct pmu_caps caps = caps_of(dumps[i], 0);

        assert_int_equal(pebs_caps_of(&caps, BASELINE(4), 0).presence, PEBS_ABSENT);
    }
}

/* Each word holds its own offset. */
static struct pebs_record marked_record(u8 format, u64 groups)
{
    u64 words[WORD(0x100)];
    struct pebs_record record;

    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        words[i] = MARKED(i * sizeof(u64));
    pebs_record_read(&record, words, format, groups);
    return record;
}

/* DWARF numbers them ax, dx, cx, bx, si, di, bp, sp. */
static void assert_registers_at(const struct pebs_record *record, const u64 *first_eight, u64 r8)
{
    for (size_t i = 0; i < 8; i++) {
        assert_int_equal(record->registers[i], MARKED(first_eight[i]));
        assert_int_equal(record->registers[8 + i], MARKED(r8 + i * sizeof(u64)));
    }
}

static void test_records_are_read_at_the_offsets_of_the_manual(void **state)
{
    static const size_t sizes[] = {[1] = 176, 192, 200};

    (void)state;
    for (u8 format = 1; format <= 3; format++) {
        struct pebs_record record = marked_record(format, 0);

        assert_int_equal(pebs_record_size(format, 0), sizes[format]);
        assert_int_equal(record.ip, format == 1 ? MARKED(0x08) : MARKED(0xb0));
        assert_int_equal(record.counters, MARKED(0x90));
        assert_int_equal(record.address, MARKED(0x98));
        assert_int_equal(record.latency, MARKED(0xa8));
        assert_registers_at(&record, (u64[]){0x10, 0x28, 0x20, 0x18, 0x30, 0x38, 0x40, 0x48}, 0x50);
    }

    struct pebs_record both = marked_record(5, 3), registers_only = marked_record(4, 2);

    assert_int_equal(pebs_record_size(5, 3), 32 + 32 + 144);
    assert_int_equal(both.ip, MARKED(0x08));
    assert_int_equal(both.source, MARKED(0x28));
    assert_registers_at(&both, (u64[]){0x50, 0x60, 0x58, 0x68, 0x80, 0x88, 0x78, 0x70}, 0x90);
    assert_int_equal(registers_only.next_ip, MARKED(0x28));
    assert_int_equal(registers_only.address, 0);
}

static void test_ivy_bridge_switches_on_latency_and_stores_apart(void **state)
{
    static struct pebs pebs = {.caps.format = 1};
    struct pmc_bank bank = {.caps.pebs_design = PEBS_IVY_BRIDGE};

    (void)state;
    pebs_add(&pebs, &bank, 3, 0x01cd, 0);
    pebs_enable(&pebs);
    assert_int_equal(registers[PEBS_ENABLE], BIT(3) | BIT(35));
    assert_int_equal(registers[LATENCY_MSR], 3);

    pebs.enable = 0;
    pebs_add(&pebs, &bank, 3, 0x02cd, 0);
    pebs_enable(&pebs);
    assert_int_equal(registers[PEBS_ENABLE], BIT(3) | BIT(63));
}

static struct sampled_op access_of(enum pebs_design design, u64 code, u64 source, u64 latency)
{
    const u64 values[PRECISE_ACCESS_COUNT] = {[PRECISE_CODE] = code,
                                              [PRECISE_ADDRESS] = 0x1000,
                                              [PRECISE_SOURCE] = source,
                                              [PRECISE_LATENCY] = latency};
    struct sampled_op op = {0};

    pebs_decode_access(&op, design, values);
    return op;
}

/* As Linux's tables of data sources have it. */
static void test_one_code_means_what_each_core_says(void **state)
{
    (void)state;
    assert_int_equal(access_of(PEBS_HASWELL, 0x01cd, 0xd, 9).source, DATA_SOURCE_REMOTE_DRAM);
    assert_int_equal(access_of(PEBS_SKYLAKE, 0x01cd, 0xd, 9).source, DATA_SOURCE_REMOTE_CACHE);
    assert_int_equal(access_of(PEBS_LION_COVE, 0x01cd, 0xd, 9).source, DATA_SOURCE_L3);
    assert_int_equal(access_of(PEBS_LION_COVE, 0x01cd, 0xff, 9).source, DATA_SOURCE_UNKNOWN);
    assert_true(access_of(PEBS_NEHALEM, 0x100b, 6, 9).modified);
    assert_false(access_of(PEBS_SANDY_BRIDGE, 0x01cd, 6, 9).modified);
    assert_int_equal(access_of(PEBS_NEHALEM, 0x100b, 0x11, 9).tlb, TLB_UNKNOWN);
    assert_int_equal(access_of(PEBS_SKYLAKE, 0x01cd, 0x11, 9).tlb, TLB_MISS);
    assert_true(access_of(PEBS_GRACEMONT, 0x05d0, 0x11, 9).locked);
    assert_int_equal(access_of(PEBS_ICE_LAKE, 0x01cd, 3, 14).latency, 14);
    assert_int_equal(access_of(PEBS_GOLDEN_COVE, 0x01cd, 3, (u64)14 << 32 | 90).latency, 14);
    assert_int_equal(access_of(PEBS_ICE_LAKE, 0x01cd, 1, 5).latency, 0);
    assert_int_equal(access_of(PEBS_SKYLAKE, 0x82d0, 0, 0).source, DATA_SOURCE_STORE_L1_MISS);
    assert_int_equal(access_of(PEBS_GOLDEN_COVE, 0x02cd, 3, 0).source, DATA_SOURCE_L2);

    /* A trace may hold any code for any processor. */
    for (enum pebs_design design = 0; design < PEBS_DESIGN_COUNT; design++) {
        for (u64 code = 0; code <= UINT16_MAX; code++)
            assert_true(access_of(design, code, UINT64_MAX, UINT64_MAX).source < DATA_SOURCE_COUNT);
    }
}

static void test_calls_and_returns_are_known_behind_their_prefixes(void **state)
{
    static const struct {
        u8 code[6];
        enum transfer transfer;
    } cases[] = {
        {{0xf3, 0xc3}, TRANSFER_RETURN},           /* rep ret */
        {{0x66, 0x66, 0x48, 0xe8}, TRANSFER_CALL}, /* as in TLS code */
        {{0x3e, 0x41, 0xff, 0xd3}, TRANSFER_CALL}, /* notrack call *%r11 */
        {{0x41, 0xff, 0xe3}, TRANSFER_NONE},       /* jmp *%r11 */
        {{0x48, 0xff, 0xc3}, TRANSFER_NONE},       /* inc %rbx */
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_int_equal(transfer_of(cases[i].code, sizeof(cases[i].code)), cases[i].transfer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_real_processors_get_what_linux_gives_them),
        cmocka_unit_test(test_other_vendors_have_none),
        cmocka_unit_test(test_records_are_read_at_the_offsets_of_the_manual),
        cmocka_unit_test(test_ivy_bridge_switches_on_latency_and_stores_apart),
        cmocka_unit_test(test_one_code_means_what_each_core_says),
        cmocka_unit_test(test_calls_and_returns_are_known_behind_their_prefixes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
