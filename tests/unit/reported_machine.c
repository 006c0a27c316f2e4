#include "tests/unit/reported_machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit/firmware_image.h"
#include "tests/unit/unit.h"

enum {
    HEADER_SIZE = 36,
    FADT_DSDT = 40,
    FADT_X_DSDT = 140,
    MOST_NUMBERS = 16, /* on a line */
};

struct tables {
    ARRAY(struct buffer) listed;
    struct buffer power_off;
};

/* Returns how many hexadecimal numbers the line starts with. */
static size_t read_numbers(const char *line, u64 numbers[MOST_NUMBERS])
{
    size_t count = 0;

    for (char *end; count < MOST_NUMBERS; line = end, count++) {
        numbers[count] = strtoull(line, &end, 16);
        if (end == line)
            break;
    }
    return count;
}

static bool is_under(const char *heading, const char *name)
{
    return !strncmp(heading, name, strlen(name));
}

static void take_row(struct reported_machine *machine, struct tables *tables, const char *heading,
                     const char *line)
{
    u64 n[MOST_NUMBERS] = {0};
    size_t count = read_numbers(line, n);
    struct buffer *bytes = NULL;

    if (count && machine->core_kinds.items && is_under(heading, "[cpuid]")) {
        struct cpuid_table *table = &machine->core_kinds.items[machine->core_kinds.count - 1];

        assert_true(table->count < CPUID_MAX_LEAVES);
        table->leaves[table->count++] =
            (struct cpuid_leaf){(u32)n[0], (u32)n[1], (u32)n[2], (u32)n[3], (u32)n[4], (u32)n[5]};
    } else if (count && is_under(heading, "[memory map]")) {
        *array_push(&machine->memory_map) = (struct reported_range){(u32)n[3], n[0], 0, n[1], n[2]};
    } else if (is_under(heading, "[acpi]")) {
        bytes = &tables->listed.items[tables->listed.count - 1];
    } else if (is_under(heading, "[power off]")) {
        bytes = &tables->power_off;
    }
    for (size_t i = 0; bytes && i < count; i++)
        *buffer_extend(bytes, 1) = (u8)n[i];
}

static void put_address(struct buffer *table, size_t offset, size_t size, u64 address)
{
    if (offset + size <= table->size)
        memcpy(table->data + offset, &address, size);
}

/* The _S5 object becomes a DSDT of its own, to which the FADT has to point. */
static void parse_tables(struct tables *tables)
{
    buffer_append(&tables->power_off, "", 1);
    firmware_image_clear();
    firmware_image_add("DSDT", tables->power_off.data, tables->power_off.size);
    for (size_t i = 0; i < tables->listed.count; i++) {
        struct buffer *table = &tables->listed.items[i];

        assert_true(table->size >= HEADER_SIZE);
        if (!memcmp(table->data, "FACP", ACPI_SIGNATURE_SIZE)) {
            put_address(table, FADT_DSDT, sizeof(u32), FIRST_TABLE_ADDRESS);
            put_address(table, FADT_X_DSDT, sizeof(u64), FIRST_TABLE_ADDRESS);
        }
        firmware_image_add((const char *)table->data, table->data + HEADER_SIZE,
                           table->size - HEADER_SIZE);
        free(table->data);
    }
    firmware_image_parse();
    free(tables->listed.items);
    free(tables->power_off.data);
}

struct reported_machine reported_machine_load(const char *path)
{
    struct reported_machine machine = {0};
    struct tables tables = {0};
    char heading[32] = "", *line = NULL;
    size_t capacity = 0;
    FILE *file = fopen(path, "re");

    assert_non_null(file);
    while (getline(&line, &capacity, file) > 0) {
        if (line[0] == '[')
            snprintf(heading, sizeof(heading), "%s", line);
        else
            take_row(&machine, &tables, heading, line);
        if (is_under(line, "[cpuid]"))
            (void)array_push(&machine.core_kinds);
        if (is_under(line, "[acpi]"))
            (void)array_push(&tables.listed);
    }
    fclose(file);
    free(line);
    parse_tables(&tables);
    return machine;
}

void reported_machine_free(struct reported_machine *machine)
{
    free(machine->core_kinds.items);
    free(machine->memory_map.items);
}
