/* The host has Zydis for all other decoding. This one has to run in the NMI handler too. */

#include "lib/unwind/instruction.h"

#include "lib/unwind/table.h"
#include "lib/wire/cursor.h"

/*
 * What follows each opcode, in the rows of the manuals' opcode maps.
 *
 *   .  nothing                  b w e d  1, 2, 3 or 4 bytes     p  it is a prefix
 *   m  a ModRM operand          z        2 or 4, by its size    r  it is REX
 *   B  that and 1 byte          v        2, 4 or 8              +  it leads to another map
 *   Z  that and 2 or 4          a        an address             x  it is invalid
 *   t  that, and for TEST more
 */
/* clang-format off */
static const char first_map[] =
    "mmmmbzxxmmmmbzx+" "mmmmbzxxmmmmbzxx" "mmmmbzpxmmmmbzpx" "mmmmbzpxmmmmbzpx"
    "rrrrrrrrrrrrrrrr" "................" "xx+mppppzZbB...." "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm" "..........x....." "aaaa....bz......" "bbbbbbbbvvvvvvvv"
    "BBw.++BZe.w..bx." "mmmmxxx.mmmmmmmm" "bbbbbbbbddxb...." "p.pp..tt......mm";
static const char second_map[] =
    "mmmmx.....x.xm.B" "mmmmmmmmmmmmmmmm" "mmmmxxxxmmmmmmmm" "......x.+x+xxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmxxmmmm"
    "dddddddddddddddd" "mmmmmmmmmmmmmmmm" "...mBmmm...mBmmm" "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";
/* clang-format on */

enum opcode {
    OP_ESCAPE = 0x0f,
    OP_CMP = 0x38,
    OP_PUSH = 0x50,
    OP_POP = 0x58,
    OP_MOVSXD = 0x63,
    OP_OPERAND_SIZE = 0x66,
    OP_ADDRESS_SIZE = 0x67,
    OP_PUSH_LONG = 0x68,
    OP_PUSH_BYTE = 0x6a,
    OP_JCC = 0x70,
    OP_WITH_LONG = 0x81,
    OP_WITH_BYTE = 0x83,
    OP_XCHG = 0x87,
    OP_MOV_TO_RM = 0x89,
    OP_MOV_TO_REG = 0x8b,
    OP_LEA = 0x8d,
    OP_POP_RM = 0x8f,
    OP_NOP = 0x90,
    OP_PUSHF = 0x9c,
    OP_POPF = 0x9d,
    OP_MOV_CONSTANT = 0xb8,
    OP_RET_AND_POP = 0xc2,
    OP_RET = 0xc3,
    OP_VEX3 = 0xc4,
    OP_VEX2 = 0xc5,
    OP_MOV_CONSTANT_TO_RM = 0xc7,
    OP_ENTER = 0xc8,
    OP_LEAVE = 0xc9,
    OP_INT3 = 0xcc,
    OP_LOOPNE = 0xe0,
    OP_JRCXZ = 0xe3,
    OP_CALL = 0xe8,
    OP_JMP = 0xe9,
    OP_JMP_SHORT = 0xeb,
    OP_HLT = 0xf4,
    OP_INDIRECT = 0xff,

    OP_SECOND_MAP = 0x100,
    OP_SYSCALL = 0x105,
    OP_UD2 = 0x10b,
    OP_LONG_NOP = 0x11f,
    OP_ESCAPE_WITH_BYTE = 0x13a,
    OP_CMOVCC = 0x140,
    OP_JCC_LONG = 0x180,
    OP_OF_NO_INTEREST = 0x200,
};

/* What the ModRM byte's middle field selects, where it is no register. */
enum {
    DO_ADD = 0,
    DO_CALL = 2,
    DO_JUMP = 4,
    DO_SUB = 5,
    DO_PUSH = 6,
    DO_CMP = 7
};

/* Registers as instructions number them, then what else an operand's base can be. */
enum {
    SP = 4,
    BP = 5,
    BASE_IP = 16,
    BASE_OTHER
};

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8
};
enum {
    MOD_NO_OFFSET,
    MOD_BYTE_OFFSET,
    MOD_LONG_OFFSET,
    MOD_REGISTER
};

#define WRITES_REG_FIELD 2 /* the direction bit of an opcode */

struct fields {
    unsigned opcode;
    u8 rex;
    bool has_short_operand, has_short_address;
    u8 reg, rm; /* rm is the base, if the operand is in memory */
    bool is_in_memory;
    s32 offset, constant;
};

static s32 get_signed(struct reader *in, unsigned size)
{
    u64 number = 0;

    for (unsigned i = 0; i < size; i++)
        number |= (u64)get_byte(in) << i * 8;
    return size == 1 ? (s32)(number ^ BIT(7)) - (s32)BIT(7) : (s32)number;
}

static char read_vector_opcode(struct reader *in, unsigned prefix)
{
    unsigned map = get_byte(in) % 8;

    if (prefix == OP_VEX2)
        map = 1;
    else
        get_signed(in, prefix == OP_VEX3 ? 1 : 2);

    u8 opcode = get_byte(in);

    if (map == 1)
        return second_map[opcode];
    return map == 3 ? 'B' : 'm';
}

/* Returns what follows it. */
static char read_opcode(struct reader *in, struct fields *fields)
{
    u8 byte = get_byte(in);

    for (; first_map[byte] == 'p' || first_map[byte] == 'r'; byte = get_byte(in)) {
        fields->rex = first_map[byte] == 'r' ? byte : 0;
        fields->has_short_operand |= byte == OP_OPERAND_SIZE;
        fields->has_short_address |= byte == OP_ADDRESS_SIZE;
    }
    fields->opcode = byte;
    if (first_map[byte] != '+')
        return first_map[byte];
    if (byte != OP_ESCAPE) {
        fields->opcode = OP_OF_NO_INTEREST;
        return read_vector_opcode(in, byte);
    }
    byte = get_byte(in);
    fields->opcode = OP_SECOND_MAP + byte;
    if (second_map[byte] != '+')
        return second_map[byte];
    get_byte(in);
    return fields->opcode == OP_ESCAPE_WITH_BYTE ? 'B' : 'm';
}

static u8 extended(unsigned number, const struct fields *fields, u8 rex_bit)
{
    return (u8)(number % 8 + (fields->rex & rex_bit ? 8 : 0));
}

static void read_operand(struct reader *in, struct fields *fields)
{
    u8 modrm = get_byte(in), mod = modrm >> 6;

    fields->reg = extended(modrm >> 3, fields, REX_R);
    fields->rm = extended(modrm, fields, REX_B);
    fields->is_in_memory = mod != MOD_REGISTER;
    if (!fields->is_in_memory)
        return;

    bool has_sib = modrm % 8 == SP;
    u8 base = has_sib ? get_byte(in) : modrm;
    bool has_index = has_sib && extended(base >> 3, fields, REX_X) != SP;

    fields->rm = has_index ? BASE_OTHER : extended(base, fields, REX_B);
    if (mod == MOD_NO_OFFSET && base % 8 == BP) {
        fields->rm = has_sib ? BASE_OTHER : BASE_IP;
        mod = MOD_LONG_OFFSET;
    }
    fields->offset = get_signed(in, mod == MOD_LONG_OFFSET ? sizeof(u32) : mod);
}

static unsigned constant_size(char shape, const struct fields *fields)
{
    unsigned usual = fields->has_short_operand && !(fields->rex & REX_W) ? 2 : 4;

    switch (shape) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'd':
        return 4;
    case 'z':
    case 'Z':
        return usual;
    case 'v':
        return fields->rex & REX_W ? 8 : usual;
    case 'a':
        return fields->has_short_address ? 4 : 8;
    case 't':
        if (fields->reg % 8 > 1)
            return 0;
        return fields->opcode % 2 ? usual : 1;
    default:
        return 0;
    }
}

static struct unwind_instruction of_kind(enum instruction_kind kind, s32 value)
{
    return (struct unwind_instruction){.kind = (u8)kind, .operand = UNWIND_NOTHING, .value = value};
}

static struct unwind_instruction on_register(enum instruction_kind kind, u8 number)
{
    static const u8 as_in_dwarf[] = {UNWIND_RAX, UNWIND_RCX, UNWIND_RDX, UNWIND_RBX,
                                     UNWIND_RSP, UNWIND_RBP, UNWIND_RSI, UNWIND_RDI};

    return (struct unwind_instruction){
        .kind = (u8)kind, .operand = number < UNWIND_R8 ? as_in_dwarf[number] : number};
}

static struct unwind_instruction write_to(u8 target)
{
    if (target == SP)
        return of_kind(INSTRUCTION_SETS_SP, 0);
    return of_kind(target == BP ? INSTRUCTION_SETS_BP : INSTRUCTION_PLAIN, 0);
}

/* target = source + value */
static struct unwind_instruction sum(const struct fields *fields, u8 target, u8 source, s32 value)
{
    if (source == BASE_IP && target != SP && target != BP)
        return of_kind(INSTRUCTION_ADDRESS, value);
    if (!(fields->rex & REX_W) || (source != SP && source != BP))
        return write_to(target);
    if (target == SP)
        return of_kind(source == SP ? INSTRUCTION_ADD_TO_SP : INSTRUCTION_SP_FROM_BP, value);
    if (target == BP)
        return of_kind(source == SP ? INSTRUCTION_BP_FROM_SP : INSTRUCTION_ADD_TO_BP, value);
    return write_to(target);
}

/* It leaves out the shifts, products and the like, which nobody applies to a live rsp or rbp. */
static struct unwind_instruction effect_on_registers(const struct fields *fields)
{
    unsigned opcode = fields->opcode, operation = fields->reg % 8;
    u8 rm = fields->is_in_memory ? BASE_OTHER : fields->rm;

    switch (opcode) {
    case OP_WITH_LONG:
    case OP_WITH_BYTE:
        if (operation == DO_ADD)
            return sum(fields, rm, rm, fields->constant);
        if (operation == DO_SUB)
            return sum(fields, rm, rm, (s32)(0 - (u32)fields->constant));
        return write_to(operation == DO_CMP ? BASE_OTHER : rm);
    case OP_MOV_TO_RM:
        return sum(fields, rm, fields->reg, 0);
    case OP_MOV_TO_REG:
        return sum(fields, fields->reg, rm, 0);
    case OP_LEA:
        return sum(fields, fields->reg, fields->rm, fields->offset);
    case OP_XCHG:
        return write_to(rm == SP || rm == BP ? rm : fields->reg);
    case OP_MOV_CONSTANT ... OP_MOV_CONSTANT + 7:
    case OP_NOP + 1 ... OP_NOP + 7:
        return write_to(extended(opcode, fields, REX_B));
    case OP_MOV_CONSTANT_TO_RM:
        return write_to(rm);
    case OP_MOVSXD:
    case OP_CMOVCC ... OP_CMOVCC + 15:
        return write_to(fields->reg);
    default:
        if (opcode < OP_CMP && opcode % 8 < 4 && opcode % 2)
            return write_to(opcode & WRITES_REG_FIELD ? fields->reg : rm);
        return of_kind(INSTRUCTION_PLAIN, 0);
    }
}

static struct unwind_instruction effect_of(const struct fields *fields)
{
    unsigned operation = fields->reg % 8;

    switch (fields->opcode) {
    case OP_PUSH ... OP_PUSH + 7:
        return on_register(INSTRUCTION_PUSH, extended(fields->opcode, fields, REX_B));
    case OP_POP ... OP_POP + 7:
        if (extended(fields->opcode, fields, REX_B) == SP)
            return write_to(SP);
        return on_register(INSTRUCTION_POP, extended(fields->opcode, fields, REX_B));
    case OP_PUSH_LONG:
    case OP_PUSH_BYTE:
    case OP_PUSHF:
        return of_kind(INSTRUCTION_PUSH, 0);
    case OP_POP_RM: /* or else AMD's abandoned XOP */
        return of_kind(operation ? INSTRUCTION_INVALID : INSTRUCTION_POP, 0);
    case OP_POPF:
        return of_kind(INSTRUCTION_POP, 0);
    case OP_ENTER:
        return write_to(SP);
    case OP_LEAVE:
        return of_kind(INSTRUCTION_LEAVE, 0);
    case OP_JCC ... OP_JCC + 15:
    case OP_JCC_LONG ... OP_JCC_LONG + 15:
    case OP_LOOPNE ... OP_JRCXZ:
        return of_kind(INSTRUCTION_BRANCH, fields->constant);
    case OP_CALL:
        return of_kind(INSTRUCTION_CALL, fields->constant);
    case OP_JMP:
    case OP_JMP_SHORT:
        return of_kind(INSTRUCTION_JUMP, fields->constant);
    case OP_INDIRECT:
        if (operation == DO_CALL)
            return of_kind(INSTRUCTION_INDIRECT_CALL, 0);
        if (operation == DO_JUMP)
            return of_kind(
                fields->rm == BASE_IP ? INSTRUCTION_TAIL_CALL : INSTRUCTION_INDIRECT_JUMP, 0);
        return of_kind(operation == DO_PUSH ? INSTRUCTION_PUSH : INSTRUCTION_PLAIN, 0);
    case OP_RET:
    case OP_RET_AND_POP:
        return of_kind(INSTRUCTION_RETURN, fields->constant);
    case OP_INT3:
    case OP_HLT:
    case OP_UD2:
        return of_kind(INSTRUCTION_TRAP, 0);
    case OP_SYSCALL:
        return of_kind(INSTRUCTION_SYSCALL, 0);
    case OP_NOP:
    case OP_LONG_NOP:
        return of_kind(INSTRUCTION_NOP, 0);
    default:
        return effect_on_registers(fields);
    }
}

struct unwind_instruction unwind_decode(struct bytes code)
{
    struct reader in = reader_over((struct bytes){code.data, MIN(code.size, INSTRUCTION_MAX_SIZE)});
    struct fields fields = {0};
    char shape = read_opcode(&in, &fields);

    if (shape == 'm' || shape == 'B' || shape == 'Z' || shape == 't')
        read_operand(&in, &fields);
    fields.constant = get_signed(&in, constant_size(shape, &fields));
    if (in.failed || shape == 'x' || shape == '+')
        return (struct unwind_instruction){INSTRUCTION_INVALID, 1, UNWIND_NOTHING, 0};

    struct unwind_instruction instruction = effect_of(&fields);

    instruction.size = (u8)(in.next - code.data);
    return instruction;
}
