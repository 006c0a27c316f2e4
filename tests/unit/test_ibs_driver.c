/* What the IBS driver writes, on parts whose errata the virtual PMU does not play. */
#include "arch/msr.h"
#include "drivers/lapic.h"
#include "drivers/pci.h"
#include "tests/unit/unit.h"

#define FETCH_CTL 0xc0011030
#define OP_CTL    0xc0011033
#define DATA3     0xc0011037

#define OP_ENABLE    BIT(17)
#define OP_VALID     BIT(18)
#define FETCH_ENABLE BIT(48)

/* A read gives the next value of will_return(), and a write must be the next one expected. */
static u64 mock_read(u32 msr)
{
    (void)msr;
    return mock();
}

static bool mock_try_read(u32 msr, u64 *value)
{
    *value = mock_read(msr);
    return true;
}

static void mock_write(u32 address, u64 value)
{
    check_expected(address);
    check_expected(value);
}

static bool mock_try_write(u32 address, u64 value)
{
    mock_write(address, value);
    return true;
}

#define msr_read                               mock_read
#define msr_try_read                           mock_try_read
#define msr_write                              mock_write
#define msr_try_write                          mock_try_write
#define pci_config_read(place, offset)         mock_read(offset)
#define pci_config_write(place, offset, value) mock_write(offset, value)
#define lapic_write                            mock_write
#include "drivers/ibs.c" /* NOLINT(bugprone-suspicious-include) */

static void expect_write(u32 to, u64 written)
{
    expect_value(mock_write, address, to);
    expect_value(mock_write, value, written);
}

static void test_nmi_goes_through_the_entry_that_firmware_names(void **state)
{
    (void)state;
    will_return(mock_read, BIT(8) | 1);
    expect_write(0x510, 0x400);
    assert_true(ibs_route_nmi(&(struct ibs_caps){0}));

    will_return(mock_read, 1);
    assert_false(ibs_route_nmi(&(struct ibs_caps){0}));
}

static void test_long_period_keeps_its_upper_bits_in_place(void **state)
{
    (void)state;
    expect_write(OP_CTL, OP_ENABLE | 0x00102345);
    ibs_arm(&(struct ibs_caps){0}, IBS_OP, (struct ibs_arming){.period = 0x123450}, 0);
}

static void test_rearming_keeps_the_random_bits_and_clears_valid(void **state)
{
    (void)state;
    expect_write(OP_CTL, (u64)0x55 << 32 | OP_ENABLE | 0x100);
    ibs_arm(&(struct ibs_caps){.writable_count = true}, IBS_OP,
            (struct ibs_arming){.period = 0x1000, .randomise = true},
            (u64)0xf55 << 32 | OP_VALID | OP_ENABLE);
}

static void test_erratum_420_zeroes_the_count_before_the_stop(void **state)
{
    (void)state;
    will_return(mock_read, OP_VALID | OP_ENABLE | 0x100);
    expect_write(OP_CTL, OP_ENABLE);
    expect_write(OP_CTL, 0);
    assert_true(ibs_stop(&(struct ibs_caps){.errata.e420 = true}, IBS_OP));

    will_return(mock_read, OP_ENABLE | 0x100);
    expect_write(OP_CTL, 0);
    assert_false(ibs_stop(&(struct ibs_caps){0}, IBS_OP));
}

static void test_erratum_718_zeroes_data3_first(void **state)
{
    (void)state;
    expect_write(DATA3, 0);
    expect_write(OP_CTL, OP_ENABLE | 0x100);
    ibs_arm(&(struct ibs_caps){.errata.e718 = true}, IBS_OP, (struct ibs_arming){.period = 0x1000},
            0);
}

static void test_fetch_count_that_sticks_gets_a_rising_edge(void **state)
{
    (void)state;
    expect_write(FETCH_CTL, 0x100);
    expect_write(FETCH_CTL, FETCH_ENABLE | 0x100);
    ibs_arm(&(struct ibs_caps){.errata.fetch_count_sticks = true}, IBS_FETCH,
            (struct ibs_arming){.period = 0x1000}, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_nmi_goes_through_the_entry_that_firmware_names),
        cmocka_unit_test(test_long_period_keeps_its_upper_bits_in_place),
        cmocka_unit_test(test_rearming_keeps_the_random_bits_and_clears_valid),
        cmocka_unit_test(test_erratum_420_zeroes_the_count_before_the_stop),
        cmocka_unit_test(test_erratum_718_zeroes_data3_first),
        cmocka_unit_test(test_fetch_count_that_sticks_gets_a_rising_edge),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
