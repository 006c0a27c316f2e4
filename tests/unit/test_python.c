#include <stdio.h>

#include "host/trace/python/line_table.h"
#include "lib/string.h"
#include "tests/unit/fake_python.h"
#include "tests/unit/unit.h"

#define FRAME      FAKE_FREE
#define CODE       (FAKE_FREE + 0x400)
#define NAME       (FAKE_FREE + UNWIND_PAGE_SIZE - 64) /* its text crosses into the next page */
#define PATH       (NAME + UNWIND_PAGE_SIZE)
#define MORE       (PATH + UNWIND_PAGE_SIZE)
#define NOT_HASHED UINT64_MAX
#define CAPACITY   16

static u64 frames[CAPACITY];

static int set_up(void **state)
{
    struct fake_python *python = *state = fake_python_new();

    fake_text(python, NAME, "work", NOT_HASHED);
    fake_text(python, PATH, "app.py", NOT_HASHED);
    fake_code(python, CODE, NAME, PATH);
    fake_frame(python, FRAME, CODE, 0, true);
    return 0;
}

static int tear_down(void **state)
{
    fake_python_free(*state);
    return 0;
}

static u64 number_of_only_frame(struct fake_python *python)
{
    assert_int_equal(fake_walk(python, 1, frames, CAPACITY), 4);
    assert_int_equal(python->unwinder.end, STACK_WHOLE);
    assert_true(is_python_frame(frames[2]));
    return python_frame_number(frames[2]);
}

static void expect_new_code(struct fake_python *python, const char *sent, const char *text)
{
    u64 expected = python->sent_count + 1;

    assert_int_equal(number_of_only_frame(python), expected);
    assert_int_equal(number_of_only_frame(python), expected);
    assert_string_equal(sent, text);
}

static void test_any_change_of_a_name_in_place_is_seen(void **state)
{
    struct fake_python *python = *state;

    for (size_t size = 1; size < 50; size++) {
        char text[64] = {0};

        for (size_t changed = 0; changed <= size; changed++) {
            memset(text, 'a', size);
            memset(text, 'b', changed);
            fake_text(python, NAME, text, NOT_HASHED);
            expect_new_code(python, python->sent_name, text);
            fake_text(python, PATH, text, NOT_HASHED);
            expect_new_code(python, python->sent_file, text);
        }
    }
}

static void test_a_name_with_a_hash_is_told_by_it(void **state)
{
    struct fake_python *python = *state;

    fake_text(python, NAME, "one", 1);
    expect_new_code(python, python->sent_name, "one");
    fake_text(python, NAME, "two", NOT_HASHED);
    expect_new_code(python, python->sent_name, "two");
}

/* The callee has just shown that the file's name is new, which says nothing for the caller. */
static void test_a_shared_file_name_is_seen_to_change_in_each_frame(void **state)
{
    struct fake_python *python = *state;

    fake_text(python, MORE, "callee", NOT_HASHED);
    fake_code(python, CODE + 0x100, MORE, PATH);
    fake_frame(python, FRAME + 0x100, CODE + 0x100, FRAME, false);
    fake_walk(python, 1, frames, CAPACITY);
    fake_text(python, PATH, "lib.py", NOT_HASHED);
    fake_walk(python, 1, frames, CAPACITY);
    assert_int_equal(python_frame_number(frames[2]), 3);
    assert_int_equal(python_frame_number(frames[3]), 4);
}

static void test_code_whose_pages_moved_is_not_sent_again(void **state)
{
    assert_int_equal(number_of_only_frame(*state), 1);
    fake_python_move(*state);
    assert_int_equal(number_of_only_frame(*state), 1);
}

static void test_code_that_could_not_be_sent_has_no_name_and_is_tried_again(void **state)
{
    struct fake_python *python = *state;

    python->cannot_send = true;
    assert_int_equal(number_of_only_frame(python), 0);
    python->cannot_send = false;
    assert_int_equal(number_of_only_frame(python), 1);
}

static void test_more_code_than_the_cache_holds_keeps_its_names(void **state)
{
    struct fake_python *python = *state;

    for (u64 i = 0; i < 3000; i++) {
        u64 code = MORE + i * 128;
        char name[16];

        snprintf(name, sizeof(name), "f%u", (unsigned)i);
        fake_text(python, code + FAKE_CODE_SIZE, name, NOT_HASHED);
        fake_code(python, code, code + FAKE_CODE_SIZE, PATH);
        fake_frame(python, FRAME, code, 0, true);
        expect_new_code(python, python->sent_name, name);
    }
    fake_frame(python, FRAME, MORE, 0, true);

    u64 number = number_of_only_frame(python);

    assert_true(number == 1 || (number == python->sent_count && !strcmp(python->sent_name, "f0")));
}

static void test_each_group_follows_its_call_even_across_pages(void **state)
{
    struct fake_python *python = *state;
    const u64 astride = align_up(MORE, UNWIND_PAGE_SIZE) - 32;

    fake_frame(python, astride, CODE, FRAME, true);
    fake_frame(python, FRAME + 0x100, CODE, astride, false);
    for (int cached = 0; cached < 2; cached++) {
        const u64 word = python_frame(1, PYTHON_CODE_UNIT);
        const u64 expected[] = {FAKE_EVAL + 1, word, word, FAKE_EVAL + 2, word};

        assert_int_equal(fake_walk(python, 2, frames, CAPACITY), 7);
        assert_memory_equal(frames + 1, expected, sizeof(expected));
        assert_int_equal(python->unwinder.end, STACK_WHOLE);
    }
}

static void test_a_stack_whose_frames_do_not_match_its_calls_is_not_whole(void **state)
{
    struct fake_python *python = *state;

    fake_walk(python, 2, frames, CAPACITY);
    assert_int_equal(python->unwinder.end, STACK_GUESSED);
    fake_frame(python, FRAME + 0x100, CODE, FRAME, true);
    fake_walk(python, 1, frames, CAPACITY);
    assert_int_equal(python->unwinder.end, STACK_GUESSED);
    fake_frame(python, FRAME, NAME, 0, true);
    assert_int_equal(fake_walk(python, 1, frames, CAPACITY), 3);
    assert_int_equal(python->unwinder.end, STACK_GUESSED);
}

static void test_lists_that_run_in_circles_end(void **state)
{
    struct fake_python *python = *state;

    fake_frame(python, FRAME, CODE, FRAME, false);
    assert_int_equal(fake_walk(python, 1, frames, CAPACITY), CAPACITY);
    assert_int_equal(python->unwinder.end, STACK_CUT);
    fake_word(python, FAKE_STATE + python->layout.thread_next, FAKE_STATE);
    python->reader.thread_pointer++;
    assert_int_equal(fake_walk(python, 1, frames, CAPACITY), 3);
}

/* A generator with a `finally` and a sum over 72 lines; the lines are from its co_positions(). */
static void test_lines_are_those_that_python_gives(void **state)
{
    static const u8 table[] = {232, 0,   232, 0,   128, 0,   240, 2,   74,  1,   5,   14,  216, 13,
                               14,  240, 78,  2,   0,   14,  15,  241, 79,  2,   71,  1,   14,  15,
                               136, 1,   240, 82,  2,   0,   13,  14,  136, 1,   136, 1,   248, 136,
                               65,  136, 1,   136, 5,   136, 5,   136, 5,   136, 5,   216, 10,  11,
                               128, 71,  128, 71,  128, 71,  128, 71,  128, 71};
    static const u32 lines[] = {1,  1,  1,  2,  3,  74, 3,  3,  3,  76, 76, 76, 0,
                                76, 76, 76, 76, 76, 76, 77, 77, 77, 77, 77, 77, 0};

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
        assert_int_equal(python_line_at((struct bytes){table, sizeof(table)}, 1, i), lines[i]);
}

#define WITH_PYTHON(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_PYTHON(test_any_change_of_a_name_in_place_is_seen),
        WITH_PYTHON(test_a_name_with_a_hash_is_told_by_it),
        WITH_PYTHON(test_a_shared_file_name_is_seen_to_change_in_each_frame),
        WITH_PYTHON(test_code_whose_pages_moved_is_not_sent_again),
        WITH_PYTHON(test_code_that_could_not_be_sent_has_no_name_and_is_tried_again),
        WITH_PYTHON(test_more_code_than_the_cache_holds_keeps_its_names),
        WITH_PYTHON(test_each_group_follows_its_call_even_across_pages),
        WITH_PYTHON(test_a_stack_whose_frames_do_not_match_its_calls_is_not_whole),
        WITH_PYTHON(test_lists_that_run_in_circles_end),
        cmocka_unit_test(test_lines_are_those_that_python_gives),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
