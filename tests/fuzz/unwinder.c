/*
 * The CFI compiler, the table validator and the walkers. The input is an ELF file or else a table,
 * and also fills the registers and all memory. The seeds are tests/workloads/recurse.c linked with
 * `-nostdlib -N`, one with a Go function table added, and a table.
 */

#include <stdlib.h>
#include <string.h>

#include "host/elf/cfi.h"
#include "lib/unwind/unwind.h"
#include "tests/fuzz/fuzz.h"

#define WALKS     64
#define MAX_DEPTH 48

static u8 page[UNWIND_PAGE_SIZE];

static const u8 *read_page(const void *unused, u64 address)
{
    return address / UNWIND_PAGE_SIZE % 3 == 2 ? NULL : page;
}

/*
 * A walk enters each page that is not cached by a full step, and the next takes a shortcut there.
 * They must agree, unless the table is from the input, where a shortcut may contradict its rule.
 */
static void walk_cold_and_warm(struct unwinder *unwinder, bool must_agree)
{
    u64 cold[MAX_DEPTH], warm[MAX_DEPTH];

    unwinder->page_generation++;

    size_t depth = unwind_auto(unwinder, cold, MAX_DEPTH);
    enum stack_end end = unwinder->end;

    bool agrees = unwind_auto(unwinder, warm, MAX_DEPTH) == depth && unwinder->end == end &&
                  memcmp(cold, warm, depth * sizeof(u64)) == 0;

    if (must_agree && !agrees)
        abort();
}

static void walk_everywhere(const struct unwind_table *table, size_t size, bool is_compiled)
{
    static struct unwinder unwinder = {.read_page = read_page};
    const struct unwind_mapping mapping = {0, UINT32_MAX, 0, table};
    const struct unwind_code code = {++unwinder.page_generation, &mapping, 1, 0, 0};
    u64 registers[UNWIND_REGISTER_COUNT], frames[MAX_DEPTH];

    unwinder.code = &code;
    unwinder.registers = registers;
    for (size_t i = 0; i < WALKS; i++) {
        memcpy(registers, page + i * sizeof(u64), sizeof(registers));
        unwinder.ip = table->first_page * UNWIND_PAGE_SIZE + i * size / WALKS;
        unwinder.sp = i * (UNWIND_PAGE_SIZE - 1);
        walk_cold_and_warm(&unwinder, is_compiled);
        unwind_by_frame_pointers(&unwinder, frames, MAX_DEPTH);
    }
    unwinder.code = NULL;
    unwinder.registers = NULL;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    struct bytes input = {data, size};
    struct buffer compiled = {0};
    bool is_elf = cfi_compile(input, NULL, &compiled);
    const struct unwind_table *table =
        unwind_table_open(is_elf ? bytes_of_buffer(&compiled) : input);

    if (is_elf && !table)
        abort();
    if (table) {
        for (size_t i = 0; i < sizeof(page); i++)
            page[i] = data[i % size];
        walk_everywhere(table, size, is_elf);
    }
    free(compiled.data);
    return 0;
}
