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

    assert_true(cfi_compile(bytes_of_buffer(file), NULL, &table));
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
        assert_true(!rule || rule->kind == UNWIND_RULE_NONE || unwind_rule_flags(rule));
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
        for (int i = 0; i < UNWIND_HIGH_COUNT; i++) {
            const struct unwind_supplement *more = unwind_supplement_of(rule);

            expect_saved_register(frame, UNWIND_R12 + i,
                                  more ? more->high[i] : (struct unwind_value){0});
        }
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

static void test_file_without_section_headers_gives_the_same_rules(void **state)
{
    struct buffer file = libc_file(), with = compiled(&file);
    Elf64_Ehdr *header = (Elf64_Ehdr *)file.data;

    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;

    struct buffer without = compiled(&file);
    const struct unwind_table *first = unwind_table_open(bytes_of_buffer(&with));
    const struct unwind_table *second = unwind_table_open(bytes_of_buffer(&without));

    for (u64 offset = 0; offset < file.size; offset += ADDRESS_STRIDE) {
        const struct unwind_rule *rule = unwind_table_find(first, offset);

        if (rule && rule->kind != UNWIND_RULE_NONE)
            assert_memory_equal(rule, unwind_table_find(second, offset), sizeof(*rule));
    }
    free(file.data);
    free(with.data);
    free(without.data);
}

static void hide_unwind_data(struct buffer *file)
{
    const Elf64_Ehdr *header = (Elf64_Ehdr *)file->data;
    Elf64_Phdr *segments = (Elf64_Phdr *)(file->data + header->e_phoff);
    const Elf64_Shdr *names = (Elf64_Shdr *)(file->data + header->e_shoff) + header->e_shstrndx;

    for (size_t i = 0; i < header->e_phnum; i++) {
        if (segments[i].p_type == PT_GNU_EH_FRAME)
            segments[i].p_type = PT_NULL;
    }
    memset(file->data + names->sh_offset, 0, names->sh_size);
}

/* In its epilogue a function may have two ways to the CFA, and then either will do. */
static bool finds_same_caller(const struct unwind_rule *derived, const struct unwind_rule *given)
{
    return derived->cfa.base != given->cfa.base || derived->cfa.offset == given->cfa.offset;
}

static void test_rules_derived_from_libcs_code_equal_the_compilers(void **state)
{
    struct buffer file = libc_file(), with = compiled(&file);

    hide_unwind_data(&file);

    struct buffer without = compiled(&file);
    const struct unwind_table *given = unwind_table_open(bytes_of_buffer(&with));
    const struct unwind_table *derived = unwind_table_open(bytes_of_buffer(&without));
    size_t all = 0, found = 0, wrong = 0;

    for (u64 offset = 0; offset < file.size; offset++) {
        const struct unwind_rule *right = unwind_table_find(given, offset);
        const struct unwind_rule *ours = unwind_table_find(derived, offset);

        if (!right || right->kind != UNWIND_RULE_CALL)
            continue;
        all++;
        if (ours && ours->kind == UNWIND_RULE_CALL) {
            found++;
            wrong += !finds_same_caller(ours, right);
        }
    }
    print_message("%zu bytes of code: %zu with a derived rule, %zu wrong\n", all, found, wrong);
    assert_true(found > all * 9 / 10);
    assert_true(wrong < all / 1000);
    free(file.data);
    free(with.data);
    free(without.data);
}

static void test_other_files_are_refused(void **state)
{
    struct buffer file = library_of(_cmocka_run_group_tests), table = {0};

    assert_false(cfi_compile((struct bytes){0}, NULL, &table));
    assert_false(cfi_compile((struct bytes){file.data + 1, file.size - 1}, NULL, &table));
    ((Elf64_Ehdr *)file.data)->e_machine = EM_AARCH64;
    assert_false(cfi_compile(bytes_of_buffer(&file), NULL, &table));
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
        cmocka_unit_test(test_file_without_section_headers_gives_the_same_rules),
        cmocka_unit_test(test_rules_derived_from_libcs_code_equal_the_compilers),
        cmocka_unit_test(test_other_files_are_refused),
        cmocka_unit_test(test_damaged_file_still_gives_a_valid_table),
        cmocka_unit_test(test_damaged_table_is_refused_or_safe_to_search),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
