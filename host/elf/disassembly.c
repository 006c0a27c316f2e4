/* Zydis writes AT&T's operands with Intel's mnemonics, so those are respelt as objdump has them. */
#include "host/elf/disassembly.h"

#include <stdio.h>
#include <string.h>

#include "host/elf/decoded.h"

struct mnemonic {
    char text[32];
};

static enum flow_kind flow_of(const ZydisDecodedInstruction *it)
{
    if (it->mnemonic == ZYDIS_MNEMONIC_JMP)
        return FLOW_JUMP;
    if (it->mnemonic == ZYDIS_MNEMONIC_CALL)
        return FLOW_CALL;
    return it->meta.category == ZYDIS_CATEGORY_COND_BR && it->meta.isa_ext != ZYDIS_ISA_EXT_RTM
               ? FLOW_CONDITIONAL
               : FLOW_ON;
}

struct instruction instruction_decode(struct bytes code, u64 address)
{
    struct decoded decoded;

    if (!decode_with_operands(code, &decoded))
        return (struct instruction){.size = 1};

    struct instruction instruction = {.size = decoded.it.length, .flow = flow_of(&decoded.it)};
    u64 next = address + instruction.size;

    for (size_t i = 0; i < decoded.it.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded.operands[i];

        if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative)
            instruction.target = next + operand->imm.value.u;
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == ZYDIS_REGISTER_RIP)
            instruction.data = next + (u64)operand->mem.disp.value;
    }
    return instruction;
}

static const char *suffix_of(unsigned bits)
{
    static const char *const by_bytes[] = {[1] = "b", [2] = "w", [4] = "l", [8] = "q"};

    return bits / 8 < ARRAY_SIZE(by_bytes) && by_bytes[bits / 8] ? by_bytes[bits / 8] : "";
}

/* Arithmetic on memory needs one, unless a register tells the size. A shift's count does not. */
static const char *size_suffix(const struct decoded *decoded)
{
    const ZydisDecodedOperand *first = &decoded->operands[0], *second = &decoded->operands[1];
    ZydisInstructionCategory category = decoded->it.meta.category;
    size_t count = decoded->it.operand_count_visible;
    bool is_shift = category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE;
    bool is_arithmetic = is_shift || category == ZYDIS_CATEGORY_BINARY ||
                         category == ZYDIS_CATEGORY_LOGICAL || category == ZYDIS_CATEGORY_BITBYTE ||
                         category == ZYDIS_CATEGORY_DATAXFER || category == ZYDIS_CATEGORY_WIDENOP;

    if (!is_arithmetic || !count || count > 2 || first->type != ZYDIS_OPERAND_TYPE_MEMORY)
        return "";
    return count == 1 || is_shift || second->type != ZYDIS_OPERAND_TYPE_REGISTER
               ? suffix_of(first->size)
               : "";
}

static const char *respelt(const char *word)
{
    static const char *const pairs[][2] = {
        {"z", "e"},       {"nz", "ne"},    {"nb", "ae"},    {"nbe", "a"},
        {"nl", "ge"},     {"nle", "g"},    {"cbw", "cbtw"}, {"cwde", "cwtl"},
        {"cdqe", "cltq"}, {"cwd", "cwtd"}, {"cdq", "cltd"}, {"cqo", "cqto"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
        if (!strcmp(word, pairs[i][0]))
            return pairs[i][1];
    }
    return word;
}

/* How many letters come before its condition; 0 if it has none. */
static int stem_length(const ZydisDecodedInstruction *it)
{
    if (it->meta.category == ZYDIS_CATEGORY_CMOV)
        return strlen("cmov");
    if (it->meta.category == ZYDIS_CATEGORY_SETCC)
        return strlen("set");
    return it->meta.category == ZYDIS_CATEGORY_COND_BR ? strlen("j") : 0;
}

static struct mnemonic mnemonic_of(const struct decoded *decoded)
{
    const ZydisDecodedInstruction *it = &decoded->it;
    const char *name = ZydisMnemonicGetString(it->mnemonic);
    int stem = stem_length(it);
    struct mnemonic word;

    if (it->mnemonic == ZYDIS_MNEMONIC_MOVZX || it->mnemonic == ZYDIS_MNEMONIC_MOVSX ||
        it->mnemonic == ZYDIS_MNEMONIC_MOVSXD)
        snprintf(word.text, sizeof(word.text), "%.4s%s%s", name,
                 suffix_of(decoded->operands[1].size), suffix_of(decoded->operands[0].size));
    else if (it->meta.category == ZYDIS_CATEGORY_STRINGOP)
        snprintf(word.text, sizeof(word.text), "%.4s%s", name, suffix_of(it->operand_width));
    else
        snprintf(word.text, sizeof(word.text), "%.*s%s%s", stem, name, respelt(name + stem),
                 size_suffix(decoded));
    return word;
}

static ZydisFormatter att_formatter(void)
{
    static const struct {
        ZydisFormatterProperty property;
        ZyanIPointer value;
    } settings[] = {
        {ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE},
        {ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE},
        {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED},
    };
    ZydisFormatter formatter;

    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
    for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
        ZydisFormatterSetProperty(&formatter, settings[i].property,
                                  (ZyanUPointer)settings[i].value);
    return formatter;
}

struct instruction_text instruction_format(struct bytes code, u64 address)
{
    ZydisFormatter formatter = att_formatter();
    struct instruction_text plain, result = {"(bad)"};
    struct decoded decoded;
    ZydisDecodedInstruction *it = &decoded.it;

    if (!decode_with_operands(code, &decoded))
        return result;
    if (it->meta.category == ZYDIS_CATEGORY_WIDENOP)
        it->operand_count_visible = MIN(it->operand_count_visible, 1);
    if (ZYAN_FAILED(ZydisFormatterFormatInstruction(&formatter, it, decoded.operands,
                                                    it->operand_count_visible, plain.text,
                                                    sizeof(plain.text), address, NULL)))
        return result;

    const char *word = strstr(plain.text, ZydisMnemonicGetString(it->mnemonic));
    if (!word)
        return plain;

    const char *rest = strchrnul(word, ' '), *operands = rest + (*rest == ' ');
    bool is_indirect = flow_of(it) >= FLOW_JUMP && !it->raw.imm[0].is_relative;
    const char *mark = is_indirect && *operands != '*' ? " *" : " ";

    return snprintf(result.text, sizeof(result.text), "%.*s%s%s%s", (int)(word - plain.text),
                    plain.text, mnemonic_of(&decoded).text, *operands ? mark : "", operands) > 0
               ? result
               : plain;
}
