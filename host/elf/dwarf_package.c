#include "host/elf/dwarf_package.h"

#include "host/elf/cfi/numbers.h"

#define HEADER_SIZE  16
#define MOST_COLUMNS 8

/* After the header come a hash table's ids, the number of each one's row, and the cells. */
struct package_row package_find(struct bytes index, u64 unit_id)
{
    struct reader in = reader_at(index, sizeof(u32)); /* after the version */
    struct package_row row = {0};

    row.columns = get_little_endian(&in, sizeof(u32));
    row.rows = get_little_endian(&in, sizeof(u32));

    u64 slots = get_little_endian(&in, sizeof(u32));
    struct bytes numbers = bytes_from(index, HEADER_SIZE + slots * sizeof(u64));

    row.cells = bytes_from(numbers, slots * sizeof(u32));
    for (u64 slot = 0; slot < slots && !in.failed && !row.number; slot++) {
        if (get_little_endian(&in, sizeof(u64)) == unit_id)
            row.number = number_at(numbers, slot * sizeof(u32), sizeof(u32));
    }
    return row;
}

static u64 cell(const struct package_row *row, u64 number, u64 column)
{
    return number_at(row->cells, (number * row->columns + column) * sizeof(u32), sizeof(u32));
}

/* Row 0 has the kinds. The rows of offsets are followed by as many rows of sizes. */
struct bytes package_share(const struct package_row *row, u64 kind, struct bytes section)
{
    for (u64 column = 0; column < MIN(row->columns, MOST_COLUMNS); column++) {
        if (cell(row, 0, column) == kind) {
            section = bytes_from(section, cell(row, row->number, column));
            section.size = MIN(section.size, cell(row, row->rows + row->number, column));
            return section;
        }
    }
    return (struct bytes){0};
}
