/* Numbers, sizes and times as people type them, and names as they mistype them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "host/util/quantity.h"
#include "host/util/suggest.h"

static void test_sizes_take_the_usual_spellings(void **state)
{
    static const char *const spellings[] = {"64M",       "64MiB",    "64m",     "64MB",  "65536k",
                                            "0x4000000", "67108864", "0.0625G", "6.4e1M"};

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
        u64 size = 0;

        assert_true(parse_size(spellings[i], &size));
        assert_int_equal(size, 64 << 20);
    }
}

static void test_periods_count_in_thousands(void **state)
{
    static const char *const spellings[] = {"1e6", "1M", "1000k", "0xf4240", "0.001G", "01000000"};
    u64 number = 0;

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
        assert_true(parse_number(spellings[i], &number));
        assert_int_equal(number, 1000000);
    }
    assert_true(parse_number("18446744073709551615", &number));
    assert_int_equal(number, UINT64_MAX);
}

static void test_what_is_no_whole_number_is_refused(void **state)
{
    static const char *const bad[] = {"",  "-1",  " 1",  "1.5", "1x",    "k",
                                      ".", "inf", "nan", "0x",  "1e999", "18446744073709551616"};
    u64 number;

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_false(parse_number(bad[i], &number));
}

static void test_a_bare_time_has_the_unit_of_its_option(void **state)
{
    u64 ns;

    (void)state;
    assert_true(parse_duration("1.5", NS_PER_SECOND, &ns) && ns == 1500000000);
    assert_true(parse_duration("1.5", NS_PER_MS, &ns) && ns == 1500000);
    assert_true(parse_duration("200ms", NS_PER_SECOND, &ns) && ns == 200000000);
    assert_true(parse_duration("2m", NS_PER_MS, &ns) && ns == 120000000000);
}

static void test_quantities_print_with_three_digits(void **state)
{
    (void)state;
    assert_string_equal(format_size(1023).text, "1023 B");
    assert_string_equal(format_size(1536 * KIB).text, "1.5 MiB");
    assert_string_equal(format_duration(12345678).text, "12.3 ms");
}

static const char *nearest(const char *typed)
{
    static const char *const names[] = {"record", "report", "export", "call-graph", "top"};
    struct suggestion suggestion = {.typed = typed};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        suggestion_offer(&suggestion, names[i]);
    return suggestion.best;
}

static void test_only_a_near_name_is_suggested(void **state)
{
    (void)state;
    assert_string_equal(nearest("recrod"), "record");
    assert_string_equal(nearest("reprot"), "report");
    assert_string_equal(nearest("call"), "call-graph");
    assert_null(nearest("banana"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sizes_take_the_usual_spellings),
        cmocka_unit_test(test_periods_count_in_thousands),
        cmocka_unit_test(test_what_is_no_whole_number_is_refused),
        cmocka_unit_test(test_a_bare_time_has_the_unit_of_its_option),
        cmocka_unit_test(test_quantities_print_with_three_digits),
        cmocka_unit_test(test_only_a_near_name_is_suggested),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
