#include "host/elf/type_clues.h"

#include "host/elf/decoded.h"
#include "host/elf/dwarf_variables.h"

#define MOST_STEPS     96
#define MOST_PATHS     8
#define REGISTER_COUNT 16
#define NO_REGISTER    REGISTER_COUNT

/* By DWARF's numbers. */
#define RAX          BIT(0)
#define RDI          BIT(5)
#define CALLEE_SAVED (BIT(3) | BIT(6) | BIT(12) | BIT(13) | BIT(14) | BIT(15))

/* One way on from a call, with the copies of its result. */
struct path {
    u64 pc, registers;
    struct spot slot; /* if it is in memory */
};

struct pursuit {
    struct elf_file *file;
    struct type_finding *finding;
    struct path paths[MOST_PATHS];
    size_t path_count;
};

static bool decode(const struct object_tables *tables, u64 address, struct decoded *decoded)
{
    const struct segment *segment = segment_find(tables, address);
    u64 offset = segment ? address - segment->address : 0;

    return segment && offset < segment->code.size &&
           decode_with_operands(
               (struct bytes){segment->code.data + offset, segment->code.size - offset}, decoded);
}

static unsigned dwarf_number(ZydisRegister part)
{
    static const u8 numbers[REGISTER_COUNT] = {0, 2, 1,  3,  7,  6,  4,  5,
                                               8, 9, 10, 11, 12, 13, 14, 15};
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);

    if (ZydisRegisterGetClass(whole) != ZYDIS_REGCLASS_GPR64)
        return NO_REGISTER;
    return numbers[ZydisRegisterGetId(whole)];
}

/* False unless it is a register, or memory at a fixed distance from one. */
static bool spot_of(const ZydisDecodedOperand *operand, struct spot *spot)
{
    *spot = (struct spot){.base = NO_REGISTER};
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        spot->base = dwarf_number(operand->reg.value);
    else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && !operand->mem.index &&
             operand->mem.segment != ZYDIS_REGISTER_FS)
        *spot = (struct spot){dwarf_number(operand->mem.base), true, operand->mem.disp.value};
    return spot->base != NO_REGISTER;
}

static bool holds_result(const struct path *path, const ZydisDecodedOperand *operand)
{
    struct spot spot;

    if (operand->size != 64 || !spot_of(operand, &spot))
        return false;
    if (!spot.is_in_memory)
        return path->registers & BIT(spot.base);
    return path->slot.is_in_memory && spot.base == path->slot.base &&
           spot.offset == path->slot.offset;
}

static void forget_what_is_written(struct path *path, const struct decoded *decoded)
{
    struct spot spot;

    for (size_t i = 0; i < decoded->it.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];

        if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) || !spot_of(operand, &spot))
            continue;
        if (spot.is_in_memory ? holds_result(path, operand) : spot.base == path->slot.base)
            path->slot.is_in_memory = false;
        if (!spot.is_in_memory)
            path->registers &= ~BIT(spot.base);
    }
    if (decoded->it.meta.category == ZYDIS_CATEGORY_CALL)
        path->registers &= CALLEE_SAVED;
}

static void note_copy(struct pursuit *pursuit, struct path *path, const struct decoded *decoded)
{
    struct spot spot;
    ZyanU64 global;

    if (!spot_of(decoded->operands, &spot)) {
        if (ZYAN_SUCCESS(
                ZydisCalcAbsoluteAddress(&decoded->it, decoded->operands, path->pc, &global)))
            pursuit->finding->record = dwarf_record_behind_global(pursuit->file, global);
    } else if (spot.is_in_memory) {
        path->slot = spot;
    } else {
        path->registers |= BIT(spot.base);
    }
}

/* False where the path ends. */
static bool step(struct pursuit *pursuit, struct path *path, const struct decoded *decoded)
{
    ZydisInstructionCategory category = decoded->it.meta.category;
    bool copies =
        decoded->it.mnemonic == ZYDIS_MNEMONIC_MOV && holds_result(path, &decoded->operands[1]);
    bool is_direct = decoded->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    u64 next = path->pc + decoded->it.length;
    u64 target = next + decoded->operands[0].imm.value.u;

    if (category == ZYDIS_CATEGORY_RET) {
        if (path->registers & RAX) {
            pursuit->finding->record = dwarf_record_returned(pursuit->file, path->pc);
            pursuit->finding->is_returned = true;
        }
        return false;
    }
    if (category == ZYDIS_CATEGORY_CALL && is_direct && path->registers & RDI)
        pursuit->finding->record = dwarf_record_of_method(pursuit->file, target);
    forget_what_is_written(path, decoded);
    if (copies)
        note_copy(pursuit, path, decoded);
    if (category == ZYDIS_CATEGORY_COND_BR && pursuit->path_count < MOST_PATHS)
        pursuit->paths[pursuit->path_count++] = (struct path){target, path->registers, path->slot};
    path->pc = category == ZYDIS_CATEGORY_UNCOND_BR ? target : next;
    return (category != ZYDIS_CATEGORY_UNCOND_BR || is_direct) &&
           (path->registers || path->slot.is_in_memory);
}

static const struct data_type *record_behind_copies(struct elf_file *file, const struct path *path)
{
    const struct data_type *record = NULL;

    for (unsigned i = 0; i < REGISTER_COUNT && !record; i++) {
        if (path->registers & BIT(i))
            record = dwarf_record_behind_local(file, path->pc, (struct spot){.base = i});
    }
    if (!record && path->slot.is_in_memory)
        record = dwarf_record_behind_local(file, path->pc, path->slot);
    return record;
}

/* Follows all ways in turn, until the result is in a variable that points to a record. */
static void follow_result(struct elf_file *file, const struct object_tables *tables,
                          struct type_finding *finding)
{
    const struct symbol *function = symbol_find(&tables->functions, finding->address);
    struct pursuit pursuit = {file, finding, {{.pc = finding->address + 1, .registers = RAX}}, 1};
    struct decoded decoded;

    finding->record = dwarf_record_allocated(file, finding->address);
    for (size_t i = 0; function && i < MOST_STEPS && pursuit.path_count && !finding->record; i++) {
        struct path *path = &pursuit.paths[i % pursuit.path_count];
        bool goes_on =
            path->pc - function->start < function->size && decode(tables, path->pc, &decoded);

        finding->record = goes_on ? record_behind_copies(file, path) : NULL;
        if (!finding->record && !(goes_on && step(&pursuit, path, &decoded)))
            *path = pursuit.paths[--pursuit.path_count];
    }
}

static void follow_operand(struct elf_file *file, const struct object_tables *tables,
                           struct type_finding *finding)
{
    struct decoded decoded;
    struct spot spot;

    /* A call, push or pop uses the stack too, and a sample does not say which access it saw. */
    if (!decode(tables, finding->address, &decoded) ||
        decoded.it.meta.category == ZYDIS_CATEGORY_CALL ||
        decoded.it.meta.category == ZYDIS_CATEGORY_PUSH ||
        decoded.it.meta.category == ZYDIS_CATEGORY_POP)
        return;
    for (size_t i = 0; i < decoded.it.operand_count_visible; i++) {
        if (!spot_of(&decoded.operands[i], &spot) || !spot.is_in_memory)
            continue;

        const struct data_type *record =
            dwarf_record_behind_local(file, finding->address, (struct spot){.base = spot.base});
        if (record && (u64)spot.offset < record->size) {
            finding->record = record;
            finding->offset = (u64)spot.offset;
        }
    }
}

struct type_finding type_clue_follow(struct elf_file *file, const struct object_tables *tables,
                                     enum type_clue clue, u64 address)
{
    struct type_finding finding = {.clue = clue, .address = address};

    if (clue == CLUE_VARIABLE)
        finding.record = dwarf_record_at(file, address);
    else if (clue == CLUE_RESULT)
        follow_result(file, tables, &finding);
    else
        follow_operand(file, tables, &finding);
    return finding;
}
