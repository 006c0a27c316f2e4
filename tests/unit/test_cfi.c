/* The table compiler, against libdw's own reading of the same files. */

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "host/elf/cfi.h"
#include "lib/unwind/table.h"
#include "tests/unit/own_code.h"

#define ADDRESS_STRIDE 13 /* libdw is too slow to ask about every byte */

static struct buffer library_of(const void *function)
{
    Dl_info library;

    assert_true(dladdr(function, &library));
    return file_content(library.dli_fname);
}

static struct buffer libc_file(void)
{
    return library_of(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"));
}

static struct buffer compiled(const struct buffer *file)
{
    struct buffer table = {0};

    assert_true(cfi_compile(bytes_of_buffer(file), &table));
    assert_non_null(unwind_table_open(bytes_of_buffer(&table)));
    return table;
}

static void expect_saved_register(Dwarf_Frame *frame, int number, struct unwind_value value)
{
    Dwarf_Op space[3], *operations;
    size_t count;

    assert_int_equal(dwarf_frame_register(frame, number, space, &operations, &count), 0);
    if (count == 2 && operations[0].atom == DW_OP_call_frame_cfa) {
        assert_true(value.base == UNWIND_CFA && value.load);
        assert_int_equal(value.offset, (s64)operations[1].number);
    } else if (count == 0) {
        assert_false(value.load);
    }
}

/* Returns whether there was a plain rule to compare. */
static bool expect_same_rule(Dwarf_CFI *cfi, u64 address, const struct unwind_rule *rule)
{
    Dwarf_Frame *frame;
    Dwarf_Op *cfa;
    size_t count;

    if (dwarf_cfi_addrframe(cfi, address, &frame) != 0) {
        assert_true(!rule || rule->kind == UNWIND_RULE_NONE);
        return false;
    }
    assert_true(rule && rule->kind != UNWIND_RULE_NONE);

    bool is_plain =
        dwarf_frame_cfa(frame, &cfa, &count) == 0 && count == 1 && rule->kind == UNWIND_RULE_CALL;

    if (is_plain) {
        assert_int_equal(rule->cfa.base, cfa->number);
        assert_int_equal(rule->cfa.offset, (s64)cfa->number2);
        expect_saved_register(frame, dwarf_frame_info(frame, NULL, NULL, NULL), rule->ip);
        expect_saved_register(frame, UNWIND_RBP, rule->bp);
        expect_saved_register(frame, UNWIND_RBX, rule->bx);
    }
    free(frame);
    return is_plain;
}

static void test_rules_of_libc_equal_those_of_libdw(void **state)
{
    struct buffer file = libc_file(), bytes = compiled(&file);
    const struct unwind_table *table = unwind_table_open(bytes_of_buffer(&bytes));
    Elf *elf = elf_memory((char *)file.data, file.size);
    Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
    GElf_Phdr segment;
    size_t compared = 0;

    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        for (u64 at = 0; segment.p_flags & PF_X && at < segment.p_filesz; at += ADDRESS_STRIDE)
            compared += expect_same_rule(cfi, segment.p_vaddr + at,
                                         unwind_table_find(table, segment.p_offset + at));
    assert_true(compared > 50000);
    assert_true(bytes.size < file.size / 10);
    dwarf_cfi_end(cfi);
    elf_end(elf);
    free(file.data);
    free(bytes.data);
}

static void test_file_without_section_headers_gives_the_same_table(void **state)
{
    struct buffer file = libc_file(), with = compiled(&file);
    Elf64_Ehdr *header = (Elf64_Ehdr *)file.data;

    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;

    struct buffer without = compiled(&file);

    assert_int_equal(with.size, without.size);
    assert_memory_equal(with.data, without.data, with.size);
    free(file.data);
    free(with.data);
    free(without.data);
}

static void test_other_files_are_refused(void **state)
{
    struct buffer file = library_of(_cmocka_run_group_tests), table = {0};

    assert_false(cfi_compile((struct bytes){0}, &table));
    assert_false(cfi_compile((struct bytes){file.data + 1, file.size - 1}, &table));
    ((Elf64_Ehdr *)file.data)->e_machine = EM_AARCH64;
    assert_false(cfi_compile(bytes_of_buffer(&file), &table));
    assert_int_equal(table.size, 0);
    free(file.data);
}

static void test_damaged_file_still_gives_a_valid_table(void **state)
{
    struct buffer file = library_of(_cmocka_run_group_tests);
    unsigned seed = 1;

    for (int round = 0; round < 300; round++) {
        for (int i = 0; i < 20; i++)
            file.data[sizeof(Elf64_Ehdr) + rand_r(&seed) % (file.size / 2) + file.size / 4] =
                (u8)rand_r(&seed);
        free(compiled(&file).data);
    }
    free(file.data);
}

static void test_damaged_table_is_refused_or_safe_to_search(void **state)
{
    struct buffer file = library_of(_cmocka_run_group_tests), bytes = compiled(&file);
    size_t refused = 0;

    assert_null(unwind_table_open((struct bytes){bytes.data, bytes.size - sizeof(u32)}));
    for (size_t i = 0; i < bytes.size; i++) {
        bytes.data[i] ^= 0x80;

        const struct unwind_table *table = unwind_table_open(bytes_of_buffer(&bytes));

        refused += !table;
        for (u64 offset = 0; table && offset < file.size; offset += 61) {
            const struct unwind_rule *rule = unwind_table_find(table, offset);

            assert_true(!rule || (rule < table->rules + table->rule_count &&
                                  rule->kind < UNWIND_RULE_KIND_COUNT));
        }
        bytes.data[i] ^= 0x80;
    }
    assert_true(refused > 0);
    free(file.data);
    free(bytes.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_rules_of_libc_equal_those_of_libdw),
        cmocka_unit_test(test_file_without_section_headers_gives_the_same_table),
        cmocka_unit_test(test_other_files_are_refused),
        cmocka_unit_test(test_damaged_file_still_gives_a_valid_table),
        cmocka_unit_test(test_damaged_table_is_refused_or_safe_to_search),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
