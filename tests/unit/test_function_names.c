/* Names as reports shorten them, and as people ask for them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "host/util/function_name.h"
#include "host/util/name_search.h"
#include "lib/string.h"

static void test_lists_of_arguments_are_elided_and_other_brackets_stay(void **state)
{
    static const char *const cases[][2] = {
        {"std::vector<int, std::allocator<int> >::push_back", "std::vector<...>::push_back"},
        {"std::operator<< <std::char_traits<char> >", "std::operator<< <...>"},
        {"std::operator< <long, long>", "std::operator< <...>"},
        {"Box<long>::operator<", "Box<...>::operator<"},
        {"Box<long>::operator>>", "Box<...>::operator>>"},
        {"Box<long>::operator->", "Box<...>::operator->"},
        {"Box<long>::operator<=>", "Box<...>::operator<=>"},
        {"Box<long>::operator[]<long>", "Box<...>::operator[]<...>"},
        {"Box<int>::get", "Box<int>::get"},
        {"run(long, char*)::{lambda(long)#1}::operator()<long>",
         "run(...)::{lambda(...)#1}::operator()<...>"},
        {"(anonymous namespace)::Box<long>::get", "(anonymous namespace)::Box<...>::get"},
        {"<Map<fn() -> u8> as core::Drop>::drop", "<Map<...> as core::Drop>::drop"},
        {"core::num::<impl u64>::sum::<Range<u64>>", "core::num::<impl u64>::sum::<...>"},
        {"main.(*Server).Run", "main.(*Server).Run"},
        {"odd<long>>::name", "odd<long>>::name"},
        {"odd<<long>::name", "odd<<long>::name"},
    };
    struct pool pool = {0};

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_string_equal(name_elided(&pool, cases[i][0], 0), cases[i][1]);
    assert_string_equal(name_elided(&pool, "a<b<long>, long>::c", 1), "a<b<...>, long>::c");
    pool_release(&pool);
}

#define PADDING "an_argument_that_makes_this_name_much_too_long_for_any_table"

static void test_names_that_differ_still_do_when_short(void **state)
{
    const char *one = "a::sort<one, b<" PADDING "> >", *same = one,
               *two = "a::sort<two, b<" PADDING "> >",
               *deep = "a::find<" PADDING ", c<one, d<long> > >",
               *other = "a::find<" PADDING ", c<two, d<long> > >", *alone = "a::fill<" PADDING ">";
    const char **names[] = {&one, &same, &two, &deep, &other, &alone};
    struct pool pool = {0};

    (void)state;
    names_shorten_apart(&pool, names, ARRAY_SIZE(names));
    assert_string_equal(one, "a::sort<one, b<...> >");
    assert_string_equal(same, one);
    assert_string_equal(two, "a::sort<two, b<...> >");
    assert_string_equal(deep, "a::find<" PADDING ", c<one, d<...> > >");
    assert_string_equal(other, "a::find<" PADDING ", c<two, d<...> > >");
    assert_string_equal(alone, "a::fill<...>");
    pool_release(&pool);
}

static void test_a_copy_has_the_name_of_its_function(void **state)
{
    static const char *const copies[] = {"foo",
                                         "foo.cold",
                                         "foo.isra.0.cold",
                                         "foo.lto_priv.12",
                                         "foo.part.0.constprop.1",
                                         "foo.llvm.123456"};
    static const char *const others[] = {"foo.part", "foo._omp_fn.0", "main.init.0", ".cold"};

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(copies); i++)
        assert_int_equal(name_length_without_copy(copies[i]), strlen("foo"));
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        assert_int_equal(name_length_without_copy(others[i]), strlen(others[i]));
}

static void test_a_comma_between_brackets_ends_no_name(void **state)
{
    static const char *const lists[][2] = {{"a,b", "a"},
                                           {"a<b, c>::d,e", "a<b, c>::d"},
                                           {"main.F[int,int],g", "main.F[int,int]"},
                                           {"operator<,operator>", "operator<"},
                                           {"a<*,b", "a<*"}};

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        assert_int_equal(name_length_in_list(lists[i][0]), strlen(lists[i][1]));
}

static void test_an_exact_name_is_no_pattern(void **state)
{
    static const char *const names[] = {
        "V::operator+", "V::operator*", "V::operator[]", "g",
        "[gzip]",       "f<char>",      "f<char*>",      "h.isra.0"};
    static const struct {
        const char *typed;
        u64 taken;
    } cases[] = {{"V::operator*", BIT(1)},    {"V::op*", 7},     {"V::operator[]", BIT(2)},
                 {"[gzip]", BIT(4)},          {"[a-h]", BIT(3)}, {"f<char*>", BIT(6)},
                 {"f<...>", BIT(5) | BIT(6)}, {"*r\\*", BIT(1)}, {"h", BIT(7)},
                 {"V::operator", 0}};

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct name_search search = {.typed = cases[i].typed};
        u64 taken = 0;

        for (size_t j = 0; j < ARRAY_SIZE(names); j++)
            name_search_offer(&search, names[j]);
        for (size_t j = 0; j < ARRAY_SIZE(names); j++)
            taken |= (u64)name_search_takes(&search, names[j]) << j;
        assert_int_equal(taken, cases[i].taken);
        name_search_release(&search);
    }
}

static void test_near_names_are_suggested(void **state)
{
    static const char *const names[] = {"app::Parser::parse", "main.parse", "main.parse", "thirty"};
    static const char *const cases[][2] = {
        {"parse", "; did you mean app::Parser::parse or main.parse?"},
        {"prase", "; did you mean app::Parser::parse?"},
        {"*thirti*", "; did you mean thirty?"},
        {"zebra", ""}};

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct name_search search = {.typed = cases[i][0]};

        for (size_t j = 0; j < ARRAY_SIZE(names); j++)
            name_search_offer(&search, names[j]);
        assert_string_equal(name_search_hint(&search), cases[i][1]);
        name_search_release(&search);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_lists_of_arguments_are_elided_and_other_brackets_stay),
        cmocka_unit_test(test_names_that_differ_still_do_when_short),
        cmocka_unit_test(test_a_copy_has_the_name_of_its_function),
        cmocka_unit_test(test_a_comma_between_brackets_ends_no_name),
        cmocka_unit_test(test_an_exact_name_is_no_pattern),
        cmocka_unit_test(test_near_names_are_suggested),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
