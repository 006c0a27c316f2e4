#include "host/elf/cfi/expression.h"

#include <dwarf.h>

#include "host/elf/cfi/builder.h"
#include "host/elf/cfi/numbers.h"

static bool accept(struct reader *in, u8 operation)
{
    if (in->next == in->end || *in->next != operation)
        return false;
    in->next++;
    return true;
}

static bool accept_register(struct reader *in, u8 *number, u64 *offset)
{
    for (int i = 0; i < UNWIND_REGISTER_COUNT; i++) {
        if (accept(in, (u8)(DW_OP_breg0 + i))) {
            *number = (u8)i;
            *offset = get_signed_number(in);
            return true;
        }
    }
    return false;
}

/* register + offset [+ register * 8] [, loaded [+ addend]] */
struct unwind_value cfi_expression_value(struct bytes expression)
{
    const struct unwind_value unknown = cfi_value(UNWIND_NOTHING, 0);
    struct unwind_value value = unknown;
    struct reader in = reader_over(expression);
    u64 offset, index_offset, addend = 0;

    if (!accept_register(&in, &value.base, &offset))
        return unknown;
    if (accept_register(&in, &value.index, &index_offset)) {
        if (!accept(&in, DW_OP_lit8) || !accept(&in, DW_OP_mul) || !accept(&in, DW_OP_plus))
            return unknown;
        offset += index_offset * sizeof(u64);
    }
    if (accept(&in, DW_OP_plus_uconst))
        offset += get_number(&in);
    value.load = accept(&in, DW_OP_deref);
    if (accept(&in, DW_OP_plus_uconst))
        addend = get_number(&in);
    value.offset = (s32)offset;
    value.addend = (u8)addend;
    if (in.failed || in.next != in.end || (u64)value.offset != offset || value.addend != addend)
        return unknown;
    return value;
}

unsigned cfi_expression_plt_push_end(struct bytes expression)
{
    /* rsp + 8 + (((rip & 15) >= END) << 3) */
    static const u8 before[] = {DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and};
    static const u8 after[] = {DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus};

    if (expression.size != sizeof(before) + 1 + sizeof(after) ||
        memcmp(expression.data, before, sizeof(before)) != 0 ||
        memcmp(expression.data + sizeof(before) + 1, after, sizeof(after)) != 0)
        return 0;

    unsigned end = expression.data[sizeof(before)] - (unsigned)DW_OP_lit0;

    return end < PLT_ENTRY_SIZE ? end : 0;
}
