#include "host/vpmu/instruction.h"

#include <string.h>

#define MODRM_MOD BITS(7, 6)
#define MODRM_REG BITS(5, 3)
#define REX_R     BIT(2)

enum {
    PREFIX_OPERAND_SIZE = 0x66,
    PREFIX_LOCK = 0xf0,
    PREFIX_REPNE = 0xf2,
    PREFIX_REP = 0xf3,
    ESCAPE = 0x0f,
    TWO_BYTE = 0x100, /* added to an opcode that follows ESCAPE */
    MOD_REGISTER = 3,
    MODRM_RDTSCP = 0xf9,
};

struct encoding {
    unsigned opcode, modrm, rex;
    bool has_rep, has_lock, is_narrow;
    const u8 *operand; /* what follows the opcode */
    size_t operand_size;
};

static bool is_rex(u8 byte)
{
    return byte >= 0x40 && byte <= 0x4f;
}

static bool is_prefix(u8 byte)
{
    static const u8 legacy[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf0, 0xf2, 0xf3};

    return is_rex(byte) || memchr(legacy, byte, sizeof(legacy));
}

/* The size is known, so the mode need not be: outside 64-bit code a "REX" is a last byte. */
static struct encoding split(const u8 *bytes, size_t size)
{
    struct encoding encoding = {0};
    size_t at = 0;

    for (; at + 1 < size && is_prefix(bytes[at]); at++) {
        encoding.has_rep |= bytes[at] == PREFIX_REP || bytes[at] == PREFIX_REPNE;
        encoding.has_lock |= bytes[at] == PREFIX_LOCK;
        encoding.is_narrow |= bytes[at] == PREFIX_OPERAND_SIZE;
        encoding.rex = is_rex(bytes[at]) ? bytes[at] : 0;
    }
    if (at < size)
        encoding.opcode = bytes[at++];
    if (at < size && encoding.opcode == ESCAPE)
        encoding.opcode = TWO_BYTE | bytes[at++];
    encoding.operand = bytes + at;
    encoding.operand_size = size - at;
    encoding.modrm = at < size ? bytes[at] : 0;
    return encoding;
}

static enum flow flow_of(const struct encoding *encoding)
{
    static const enum flow group_5[8] = {
        [2] = FLOW_INDIRECT_CALL, [3] = FLOW_FAR, [4] = FLOW_INDIRECT_JUMP, [5] = FLOW_FAR};

    switch (encoding->opcode) {
    case 0x70 ... 0x7f: /* jcc */
    case 0xe0 ... 0xe3: /* loop, jrcxz */
    case (TWO_BYTE | 0x80)...(TWO_BYTE | 0x8f):
        return FLOW_CONDITIONAL;
    case 0xe9:
    case 0xeb:
        return FLOW_JUMP;
    case 0xe8:
        return FLOW_CALL;
    case 0xc2:
    case 0xc3:
        return FLOW_RETURN;
    case 0xff:
        return group_5[field_of(encoding->modrm, MODRM_REG)];
    case 0x9a:            /* call far */
    case 0xea:            /* jmp far */
    case 0xca ... 0xcb:   /* ret far */
    case 0xcf:            /* iret */
    case TWO_BYTE | 0x05: /* syscall */
    case TWO_BYTE | 0x07: /* sysret */
    case TWO_BYTE | 0x34: /* sysenter */
    case TWO_BYTE | 0x35: /* sysexit */
    case TWO_BYTE | 0xaa: /* rsm */
        return FLOW_FAR;
    case 0xcc:
    case 0xcd:
        return FLOW_SOFTWARE_INTERRUPT;
    default:
        return FLOW_NEXT;
    }
}

static bool names_memory(const struct encoding *encoding)
{
    return field_of(encoding->modrm, MODRM_MOD) != MOD_REGISTER;
}

static enum role role_of(const struct encoding *encoding)
{
    u64 reg = field_of(encoding->modrm, MODRM_REG);

    switch (encoding->opcode) {
    case TWO_BYTE | 0xa2:
        return ROLE_CPUID;
    case TWO_BYTE | 0x30:
        return ROLE_WRMSR;
    case TWO_BYTE | 0x31:
        return ROLE_RDTSC;
    case TWO_BYTE | 0x32:
        return ROLE_RDMSR;
    case TWO_BYTE | 0x33:
        return ROLE_RDPMC;
    case 0xed:
        return encoding->is_narrow ? ROLE_NONE : ROLE_READ_PORT;
    case 0xef:
        return encoding->is_narrow ? ROLE_NONE : ROLE_WRITE_PORT;
    case 0xf4:
        return ROLE_HALT;
    case TWO_BYTE | 0x22: /* mov to a control register; with REX.R it is CR8 */
        if (encoding->rex & REX_R)
            return ROLE_NONE;
        return reg == 3 ? ROLE_WRITE_CR3 : ROLE_FLUSH_TLB;
    case TWO_BYTE | 0x01: /* rdtscp, invlpg */
        if (encoding->modrm == MODRM_RDTSCP)
            return ROLE_RDTSCP;
        return reg == 7 && names_memory(encoding) ? ROLE_FLUSH_TLB : ROLE_NONE;
    default:
        return ROLE_NONE;
    }
}

static u8 string_accesses(unsigned opcode)
{
    switch (opcode & ~1u) {
    case 0xa4: /* movs */
        return ACCESS_LOAD | ACCESS_STORE;
    case 0x6c: /* ins */
    case 0xaa: /* stos */
        return ACCESS_STORE;
    case 0x6e: /* outs */
    case 0xa6: /* cmps */
    case 0xac: /* lods */
    case 0xae: /* scas */
        return ACCESS_LOAD;
    default:
        return 0;
    }
}

bool instruction_decode(struct instruction *instruction, const u8 *bytes, size_t size,
                        int64_t *displacement)
{
    struct encoding encoding = split(bytes, size);
    enum flow flow = flow_of(&encoding);
    bool is_exchange = (encoding.opcode & ~1u) == 0x86 && names_memory(&encoding);
    u64 operand = 0;

    *instruction = (struct instruction){
        .size = (u8)size,
        .flow = (u8)flow,
        .role = (u8)role_of(&encoding),
        .repeated = encoding.has_rep ? string_accesses(encoding.opcode) : 0,
        .is_locked = encoding.has_lock || is_exchange,
    };
    if (flow == FLOW_NEXT || flow > FLOW_CALL || encoding.operand_size == 0)
        return false;
    memcpy(&operand, encoding.operand, lesser(encoding.operand_size, sizeof(u32)));
    *displacement = (int64_t)sign_extend(operand, 8 * (unsigned)lesser(encoding.operand_size, 4));
    return true;
}
