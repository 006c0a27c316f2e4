#include "tests/unit/firmware_image.h"

#include <string.h>

enum {
    RSDP = 0x10,
    XSDT = 0x40,
    HEADER_SIZE = 36,
    MAX_TABLES = 16
};

static u8 memory[1 << 16];
static u64 addresses[MAX_TABLES], next_address;
static size_t table_count;

static void balance(u8 *data, size_t size, size_t checksum_offset)
{
    u8 sum = 0;

    for (size_t i = 0; i < size; i++)
        sum += data[i];
    data[checksum_offset] -= sum;
}

static u8 *put_table(u64 address, const char *signature, const void *body, size_t size)
{
    u32 length = (u32)(HEADER_SIZE + size);
    u8 *table = memory + address;

    memcpy(table, signature, 4);
    memcpy(table + 4, &length, sizeof(length));
    memcpy(table + HEADER_SIZE, body, size);
    balance(table, length, 9);
    return table;
}

void firmware_image_clear(void)
{
    memset(memory, 0, sizeof(memory));
    table_count = 0;
    next_address = FIRST_TABLE_ADDRESS;
}

u8 *firmware_image_add(const char *signature, const void *body, size_t size)
{
    addresses[table_count++] = next_address;
    next_address += HEADER_SIZE + size;
    return put_table(addresses[table_count - 1], signature, body, size);
}

/* The buffer ends with the last table, as far as the parser can tell. */
static const u8 *map(u64 address, size_t size)
{
    return address <= next_address && size <= next_address - address ? memory + address : NULL;
}

void firmware_image_parse(void)
{
    u8 *pointer = memory + RSDP;

    put_table(XSDT, "XSDT", addresses, table_count * sizeof(*addresses));
    pointer[15] = 2;
    pointer[24] = XSDT;
    balance(pointer, 20, 8);
    balance(pointer, 36, 32);
    acpi_init(RSDP, map);
}
