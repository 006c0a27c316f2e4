#include "lib/unwind/transfer.h"

#define OPCODE_RETURN  0xc3
#define OPCODE_CALL    0xe8
#define OPCODE_GROUP_5 0xff
#define GROUP_5_CALL   2

/* Segments, sizes, repeats and REX. Linkers pad calls with them, and CET and MPX reuse them. */
static bool is_prefix(u8 byte)
{
    return (byte & 0xe7) == 0x26 || (byte & 0xfc) == 0x64 || (byte & 0xfe) == 0xf2 ||
           (byte & 0xf0) == 0x40;
}

enum transfer transfer_of(const u8 *code, size_t size)
{
    size_t at = 0;

    while (at + 2 < size && is_prefix(code[at]))
        at++;
    if (code[at] == OPCODE_RETURN)
        return TRANSFER_RETURN;

    bool is_indirect_call =
        code[at] == OPCODE_GROUP_5 && bit_field(code[at + 1], 5, 3) == GROUP_5_CALL;

    return code[at] == OPCODE_CALL || is_indirect_call ? TRANSFER_CALL : TRANSFER_NONE;
}
