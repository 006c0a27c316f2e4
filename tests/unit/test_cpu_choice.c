/* What the kernel makes of processors that no emulator here can play. */
#include "arch/msr.h"
#include "tests/unit/firmware_image.h"
#include "tests/unit/unit.h"

#define X2APIC        BIT(21)
#define IN_HYPERVISOR BIT(31)
#define DECODE_CONFIG 0xc0011029

static u64 decode_config;
static unsigned decode_config_accesses;

static bool fake_try_read(u32 msr, u64 *value)
{
    *value = decode_config;
    decode_config_accesses += msr == DECODE_CONFIG;
    return msr == DECODE_CONFIG;
}

static bool fake_try_write(u32 msr, u64 value)
{
    assert_int_equal(msr, DECODE_CONFIG);
    decode_config = value;
    return true;
}

#define msr_try_read  fake_try_read
#define msr_try_write fake_try_write
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "arch/errata.c"
#include "core/run/cpu_choice.c"
/* NOLINTEND(bugprone-suspicious-include) */

static struct cpuid_leaf answer(void *context, u32 leaf, u32 subleaf)
{
    return cpuid_get(context, leaf, subleaf);
}

/* What the kernel keeps of a processor that answers with `leaves`. */
#define COLLECTED(...) collected((struct cpuid_table){CPUID_MAX_LEAVES, {__VA_ARGS__}})

static struct cpuid_table collected(struct cpuid_table processor)
{
    struct cpuid_table table;

    cpuid_collect(&table, answer, &processor);
    return table;
}

static bool enters_x2apic(u32 features, u32 highest_id, u8 dmar_flags)
{
    struct cpuid_table cpuid = COLLECTED({0, .eax = 1}, {1, .ecx = features});
    u32 madt[] = {0, 0, 16 << 8 | 9, highest_id, 1, 0};

    firmware_image_clear();
    firmware_image_add("APIC", madt, sizeof(madt));
    if (dmar_flags)
        firmware_image_add("DMAR", (u8[12]){38, dmar_flags}, 12);
    firmware_image_parse();
    return should_enter_x2apic(&cpuid);
}

static void test_x2apic_is_entered_only_in_a_hypervisor_or_for_wide_ids(void **state)
{
    (void)state;
    assert_false(enters_x2apic(X2APIC, 254, 0));
    assert_true(enters_x2apic(X2APIC, 255, 0));
    assert_true(enters_x2apic(X2APIC | IN_HYPERVISOR, 1, 0));
    assert_false(enters_x2apic(IN_HYPERVISOR, 255, 0));
    assert_false(enters_x2apic(X2APIC, 255, 3));
}

static void test_service_cpu_is_the_last_that_a_device_can_interrupt(void **state)
{
    static struct cpu first = {.apic_id = 0}, near = {.apic_id = 254}, far = {.apic_id = 255};

    (void)state;
    assert_ptr_equal(choose_service_cpu((struct cpu *[]){&first, &near}, 2), &near);
    assert_ptr_equal(choose_service_cpu((struct cpu *[]){&first, &near, &far}, 3), &near);
    assert_ptr_equal(choose_service_cpu((struct cpu *[]){&far}, 1), &far);
}

/* The crystal gives 24 MHz * 100 / 2, and leaf 0x40000010 answers with something in any case. */
static u64 tsc_hz(u32 features, u32 highest_hypervisor_leaf)
{
    struct cpuid_table cpuid =
        COLLECTED({0, .eax = 0x15}, {1, .ecx = features}, {0x15, 0, 2, 100, 24000000, 0},
                  {0x40000000, .eax = highest_hypervisor_leaf}, {0x40000010, .eax = 2445406});

    return cpuid_features(&cpuid).tsc_hz;
}

static void test_tsc_rate_is_the_hypervisors_where_it_states_one(void **state)
{
    (void)state;
    assert_int_equal(tsc_hz(IN_HYPERVISOR, 0x40000010), 2445406000);
    assert_int_equal(tsc_hz(IN_HYPERVISOR, 0x40000001), 1200000000);
    assert_int_equal(tsc_hz(0, 0x40000010), 1200000000);
}

static u64 decode_config_after_start(u32 signature, u32 more_features)
{
    struct cpuid_table cpuid =
        COLLECTED({0, 0, 1, 0x68747541, 0x444d4163, 0x69746e65}, {1, .eax = signature},
                  {0x80000000, .eax = 0x80000021}, {0x80000021, .eax = more_features});

    decode_config = 0x3000;
    decode_config_accesses = 0;
    errata_mend(&cpuid);
    return decode_config;
}

static void test_lfence_is_made_to_wait_on_amd_unless_it_always_does(void **state)
{
    const u32 zen2 = 0x830f10, zen3 = 0xa20f10, k8 = 0x20f32;

    (void)state;
    assert_int_equal(decode_config_after_start(zen2, 0), 0x3002);
    assert_int_equal(decode_config_after_start(zen3, 4), 0x3000);
    assert_int_equal(decode_config_after_start(k8, 0), 0x3000);
    assert_int_equal(decode_config_accesses, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_x2apic_is_entered_only_in_a_hypervisor_or_for_wide_ids),
        cmocka_unit_test(test_service_cpu_is_the_last_that_a_device_can_interrupt),
        cmocka_unit_test(test_tsc_rate_is_the_hypervisors_where_it_states_one),
        cmocka_unit_test(test_lfence_is_made_to_wait_on_amd_unless_it_always_does),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
