/* The kernel's printf, against the C library's. */
#include <stdio.h>

#include "lib/format.h"
#include "tests/unit/unit.h"

#define SAME_AS_LIBC(...)                                                                          \
    (snprintf(theirs, sizeof(theirs), __VA_ARGS__), format_text(ours, sizeof(ours), __VA_ARGS__),  \
     assert_string_equal(ours, theirs))

static void test_conversions_equal_libcs(void **state)
{
    char ours[100], theirs[100];

    (void)state;
    SAME_AS_LIBC("%d %d %ld %u %zu", 0, -5, INT64_MIN, UINT32_MAX, SIZE_MAX);
    SAME_AS_LIBC("%016lx|%x|%8lu|%-10lu|%02u", 0xffffffff80000000, 0xabcu, 12ul, 34ul, 5u);
    SAME_AS_LIBC("%s|%6s|%-6s|%.*s|%c|100%%", "text", "ab", "ab", 3, "abcdef", 'x');
}

static void test_long_text_is_cut_and_terminated(void **state)
{
    char small[4];

    (void)state;
    assert_int_equal(format_text(small, sizeof(small), "%u", 123456u), 3);
    assert_string_equal(small, "123");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_conversions_equal_libcs),
        cmocka_unit_test(test_long_text_is_cut_and_terminated),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
