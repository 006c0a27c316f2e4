#include "host/trace/python/line_table.h"

#include "lib/wire/cursor.h"

/* Only an entry's first byte has this bit. Below it are its kind, and its length less one. */
#define STARTS_ENTRY 0x80
#define MORE_FOLLOWS 0x40

enum entry_kind {
    FIRST_ONE_LINE = 10, /* 0, 1 or 2 lines on; the kinds before these stay on the line */
    NO_COLUMNS = 13,
    LONG_FORM = 14,
    NO_LOCATION = 15,
};

static u32 get_line_change(struct reader *in)
{
    u32 folded = 0;
    u8 byte = MORE_FOLLOWS;

    for (unsigned shift = 0; byte & MORE_FOLLOWS && shift < 32; shift += 6) {
        byte = get_byte(in);
        folded |= (u32)(byte % MORE_FOLLOWS) << shift;
    }
    return folded & 1 ? -(folded >> 1) : folded >> 1;
}

u32 python_line_at(struct bytes table, u32 first_line, u64 instruction)
{
    struct reader in = reader_over(table);
    u32 line = first_line;

    for (u64 end = 0; in.next != in.end;) {
        u8 first = get_byte(&in);
        u32 kind = (u32)bit_field(first, 6, 3);

        if (!(first & STARTS_ENTRY))
            continue;
        if (kind == NO_COLUMNS || kind == LONG_FORM)
            line += get_line_change(&in);
        else if (kind >= FIRST_ONE_LINE && kind < NO_COLUMNS)
            line += kind - FIRST_ONE_LINE;
        end += bit_field(first, 2, 0) + 1;
        if (instruction < end)
            return kind == NO_LOCATION || in.failed ? 0 : line;
    }
    return 0;
}
