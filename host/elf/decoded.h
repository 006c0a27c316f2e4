/* An instruction with its operands, in Zydis's terms. Outside this folder, use disassembly.h. */
#pragma once

#include <Zydis/Zydis.h>

#include "lib/types.h"

struct decoded {
    ZydisDecodedInstruction it;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* False unless `code` starts with an instruction. */
static inline bool decode_with_operands(struct bytes code, struct decoded *decoded)
{
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return code.size && ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data, code.size,
                                                            &decoded->it, decoded->operands));
}
