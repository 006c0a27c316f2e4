/* The lengths and the text of instructions, against objdump's reading of the whole C library. */

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host/elf/disassembly.h"
#include "host/trace/pt/code.h"
#include "lib/unwind/instruction.h"
#include "tests/unit/unit.h"

#define EVEX_PREFIX 0x62

static unsigned size_of(const u8 *bytes, size_t available)
{
    u8 sizes[LONGEST_INSTRUCTION] = {0};

    return code_instruction_size(
        &(struct code_range){.size = available, .bytes = bytes, .instruction_sizes = sizes}, 0);
}

/* From "ADDRESS:<tab>BYTES<tab>TEXT". Returns how many; 0 for any other line. */
static size_t bytes_of_line(const char *line, u8 bytes[LONGEST_INSTRUCTION])
{
    const char *next = strstr(line, ":\t");
    size_t count = 0;

    for (next = next ? next + 2 : ""; *next > ' ' && count < LONGEST_INSTRUCTION; next += 3)
        bytes[count++] = (u8)strtoul(next, NULL, 16);
    return count;
}

/*
 * Aliases and idle prefixes apart, and but for x87, whose AT&T spelling is irregular, the first
 * word is objdump's.
 */
static void check_text(const u8 *bytes, size_t size, const char *line)
{
    static const char *const aliases[] = {"\tf",    "nop",     "xchg   %ax,%ax",
                                          "movabs", "\tvpcmp", "repz ret"};
    struct bytes code = {bytes, LONGEST_INSTRUCTION};
    struct instruction_text ours = instruction_format(code, strtoull(line, NULL, 16));
    const char *theirs = strrchr(line, '\t');

    if (instruction_decode(code, 0).size != size)
        fail_msg("%u bytes in %s for %s", instruction_decode(code, 0).size, ours.text, line);
    for (size_t i = 0; i < ARRAY_SIZE(aliases); i++) {
        if (strstr(theirs, aliases[i]))
            return;
    }

    size_t length = strcspn(++theirs, " \n");
    if (strncmp(ours.text, theirs, length) != 0 || ours.text[length] > ' ' ||
        !strstr(ours.text, " *") != !strstr(theirs, " *"))
        fail_msg("%s for %s", ours.text, line);
}

static void test_every_instruction_of_libc_has_objdumps_length(void **state)
{
    size_t instructions = 0, with_evex = 0;
    char line[1024];
    Dl_info libc;

    (void)state;
    assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc));

    char *command = xprintf("objdump -d --insn-width=%d '%s'", LONGEST_INSTRUCTION, libc.dli_fname);
    FILE *listing = popen(command, "r"); /* NOLINT(cert-env33-c) */

    assert_non_null(listing);
    while (fgets(line, sizeof(line), listing)) {
        u8 bytes[LONGEST_INSTRUCTION] = {0};
        size_t size = bytes_of_line(line, bytes);

        if (size && size_of(bytes, sizeof(bytes)) != size)
            fail_msg("%u bytes for %s", size_of(bytes, sizeof(bytes)), line);
        if (size && !strstr(line, "\tfst") &&
            unwind_decode((struct bytes){bytes, size}).size != size)
            fail_msg("the unwinder has another length for %s", line);
        if (size)
            check_text(bytes, size, line);
        instructions += size != 0;
        with_evex += bytes[0] == EVEX_PREFIX;
    }
    assert_int_equal(pclose(listing), 0);
    assert_true(instructions > 100000 && with_evex > 1000);
    free(command);
}

static void test_what_is_no_instruction_takes_one_byte(void **state)
{
    static const u8 call[] = {0xe8, 0, 0, 0, 0}, pusha[] = {0x60, 0};

    (void)state;
    assert_int_equal(size_of(call, sizeof(call)), sizeof(call));
    assert_int_equal(size_of(call, sizeof(call) - 1), 1);
    assert_int_equal(size_of(pusha, sizeof(pusha)), 1);
    assert_int_equal(instruction_decode((struct bytes){call, sizeof(call) - 1}, 0).size, 1);
    assert_string_equal(instruction_format((struct bytes){pusha, sizeof(pusha)}, 0).text, "(bad)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_instruction_of_libc_has_objdumps_length),
        cmocka_unit_test(test_what_is_no_instruction_takes_one_byte),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
