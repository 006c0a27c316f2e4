/*
 * walk_stopped DESCRIPTOR: unwinds a stopped process, whose /proc/PID/mem is open there.
 * It reads lines of these kinds, with numbers in hexadecimal:
 *
 *     entries PROGRAM LOADER               starts a new list of executable mappings
 *     mapping START END OFFSET PATH        adds the next; PATH may be one that is no ELF file
 *     walk INITIAL_SP IP REGISTER...       answered by the enum stack_end, then the frames
 */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/elf/cfi.h"
#include "lib/unwind/unwind.h"

#define MAX_MAPPINGS 256
#define MAX_PAGES    1024

static struct unwind_mapping mappings[MAX_MAPPINGS];
static struct unwind_code code = {.mappings = mappings};
static int memory;
static size_t page_count;

static const u8 *read_page(const void *unused, u64 page)
{
    static u8 copies[MAX_PAGES][UNWIND_PAGE_SIZE];

    (void)unused;
    if (page_count == MAX_PAGES ||
        pread(memory, copies[page_count], UNWIND_PAGE_SIZE, (off_t)page) != UNWIND_PAGE_SIZE)
        return NULL;
    return copies[page_count++];
}

static u64 next_number(void)
{
    const char *word = strtok(NULL, " \n");

    return word ? strtoull(word, NULL, 16) : 0;
}

static const struct unwind_table *table_of(const char *path)
{
    static struct buffer tables[MAX_MAPPINGS];
    struct buffer content = {0}, *table = &tables[code.mapping_count];
    FILE *file = fopen(path, "rb");
    u8 block[BUFSIZ];

    if (!file)
        return NULL;
    while (!feof(file) && !ferror(file))
        buffer_append(&content, block, fread(block, 1, sizeof(block), file));
    fclose(file);
    table->size = 0;
    cfi_compile(bytes_of_buffer(&content), NULL, table);
    free(content.data);
    return unwind_table_open(bytes_of_buffer(table));
}

static void add_mapping(void)
{
    struct unwind_mapping *mapping = &mappings[code.mapping_count];

    mapping->start = next_number();
    mapping->end = next_number();
    mapping->file_offset = next_number();
    mapping->table = table_of(strtok(NULL, "\n"));
    code.mapping_count++;
}

static void walk(void)
{
    static struct unwinder unwinder = {.read_page = read_page, .code = &code};
    static u64 registers[UNWIND_REGISTER_COUNT], frames[SAMPLE_MAX_USER_DEPTH];

    unwinder.initial_sp = next_number();
    unwinder.ip = next_number();
    for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++)
        registers[i] = next_number();
    unwinder.registers = registers;
    unwinder.sp = registers[UNWIND_RSP];
    unwinder.page_generation++;
    page_count = 0;

    size_t depth = unwind_auto(&unwinder, frames, ARRAY_SIZE(frames));

    printf("%x", unwinder.end);
    for (size_t i = 0; i < depth; i++)
        printf(" %" PRIx64, (u64)(frames[i] & ~FRAME_IS_EXACT));
    printf("\n");
    fflush(stdout);
}

int main(int argc, char **argv)
{
    char line[BUFSIZ];

    if (argc != 2)
        return EXIT_FAILURE;
    memory = (int)strtol(argv[1], NULL, 10);
    while (fgets(line, sizeof(line), stdin)) {
        const char *kind = strtok(line, " ");

        if (strcmp(kind, "entries") == 0) {
            code = (struct unwind_code){.generation = code.generation + 1, .mappings = mappings};
            code.program_entry = next_number();
            code.loader_entry = next_number();
        } else if (strcmp(kind, "mapping") == 0 && code.mapping_count < MAX_MAPPINGS) {
            add_mapping();
        } else {
            walk();
        }
    }
    return EXIT_SUCCESS;
}
