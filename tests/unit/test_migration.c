/* Streams are written here after QEMU's migration/ram.c. System tests restore real ones. */

#include <endian.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "host/machine/qemu/migration.h"
#include "host/util/memory.h"

#define PAGE ((u64)4096)

enum {
    ZERO = 0x02,
    MEM_SIZE = 0x04,
    DATA = 0x08,
    EOS = 0x10,
    CONTINUE = 0x20,
    XBZRLE = 0x40
};

#define ADD(stream, text) buffer_append(stream, text, sizeof(text) - 1)

static void add_word(struct buffer *stream, u64 word)
{
    word = htobe64(word);
    buffer_append(stream, &word, sizeof(word));
}

static void add_zero_page(struct buffer *stream, u64 number)
{
    add_word(stream, number * PAGE | ZERO | CONTINUE);
    ADD(stream, "\0");
}

static struct buffer make_stream(bool has_needless, u64 odd_flag)
{
    struct buffer stream = {0};

    ADD(&stream, "QEVM\0\0\0\3\7\0\0\0\3q35\1\0\0\0\2\3ram\0\0\0\0\0\0\0\4");
    add_word(&stream, 8 * PAGE | MEM_SIZE);
    ADD(&stream, "\6pc.ram\0\0\0\0\0\0\x60\0\6pc.rom\0\0\0\0\0\0\x20\0");
    add_word(&stream, EOS);
    ADD(&stream, "\x7e\0\0\0\2\2\0\0\0\2");
    add_word(&stream, ZERO); /* it names the block for those that follow */
    ADD(&stream, "\6pc.ram\0");
    if (has_needless)
        add_zero_page(&stream, 1);
    add_word(&stream, 2 * PAGE | DATA | CONTINUE | odd_flag);
    for (size_t i = 0; i < PAGE / 9; i++)
        add_zero_page(&stream, i); /* content that looks like entries */
    ADD(&stream, "\0");
    add_word(&stream, 3 * PAGE | ZERO | CONTINUE);
    ADD(&stream, "\xff");
    add_word(&stream, EOS);
    ADD(&stream, "\x7e\0\0\0\2\3\0\0\0\2");
    if (has_needless || odd_flag)
        add_zero_page(&stream, 4);
    add_word(&stream, ZERO);
    ADD(&stream, "\6pc.rom\0");
    add_zero_page(&stream, 1);
    add_word(&stream, EOS);
    ADD(&stream, "\x7e\0\0\0\2\4\0\0\0\0\5timer");
    add_zero_page(&stream, 5);
    return stream;
}

static void expect_filtered(u64 odd_flag)
{
    struct buffer given = make_stream(true, odd_flag), wanted = make_stream(false, odd_flag);

    assert_int_equal(migration_drop_zero_pages(given.data, given.size), wanted.size);
    assert_memory_equal(given.data, wanted.data, wanted.size);
    free(given.data);
    free(wanted.data);
}

static void test_only_zero_pages_of_ram_go(void **state)
{
    expect_filtered(0);
}

static void test_all_after_an_unknown_entry_stays(void **state)
{
    expect_filtered(XBZRLE);
}

static void test_a_cut_stream_loses_nothing_else(void **state)
{
    struct buffer whole = make_stream(false, 0);

    for (size_t size = 1; size <= whole.size; size++) {
        u8 *cut = memcpy(xcalloc(size, 1), whole.data, size);

        assert_int_equal(migration_drop_zero_pages(cut, size), size);
        assert_memory_equal(cut, whole.data, size);
        free(cut);
    }
    free(whole.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_zero_pages_of_ram_go),
        cmocka_unit_test(test_all_after_an_unknown_entry_stays),
        cmocka_unit_test(test_a_cut_stream_loses_nothing_else),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
