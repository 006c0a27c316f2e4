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

static void walk_everywhere(const struct unwind_table *table, size_t size)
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
        unwind_auto(&unwinder, frames, MAX_DEPTH);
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
        walk_everywhere(table, size);
    }
    free(compiled.data);
    return 0;
}
