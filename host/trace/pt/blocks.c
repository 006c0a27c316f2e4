#include "host/trace/pt/blocks.h"

#include <Zydis/Zydis.h>

/* Long runs of code are cut at its multiples, so that all ways into them soon meet. */
#define CUT_ALIGNMENT 256

#define MOV_TO_CR 0x22 /* after 0x0f */

struct blocks *blocks_new(void)
{
    struct blocks *blocks = xcalloc(1, sizeof(*blocks));

    for (size_t i = 0; i < ARRAY_SIZE(blocks->recent); i++)
        blocks->recent[i] = &blocks->none;
    return blocks;
}

void blocks_free(struct blocks *blocks)
{
    free(blocks->current.items);
    free(blocks->all.entries);
    pool_release(&blocks->pool);
    free(blocks);
}

static void add_tally(const struct blocks *blocks, const struct block *block, tally_list *tallies)
{
    struct block_tally tally = blocks->owner;

    tally.first = block->first;
    tally.count = block->count;
    tally.runs = block->passes[EDGE_ON] + block->passes[EDGE_AWAY];
    if (block->exit == EXIT_CONDITIONAL && block->distance)
        tally.taken = block->passes[EDGE_AWAY];
    if (tally.runs)
        *array_push(tallies) = tally;
}

void blocks_end_epoch(struct blocks *blocks, tally_list *tallies)
{
    for (size_t i = 0; tallies && i < blocks->current.count; i++)
        add_tally(blocks, blocks->current.items[i], tallies);
    blocks->current.count = 0;
    blocks->owner.image = NULL;
}

void blocks_turn_to(struct blocks *blocks, const struct flow_request *request, tally_list *tallies)
{
    const struct pt_chunk *chunk = &request->chunk;
    bool has_same_owner = blocks->owner.thread == chunk->thread &&
                          blocks->owner.cpu == chunk->cpu && blocks->space == chunk->space;

    if (blocks->owner.image == request->image && (has_same_owner || !request->tallies))
        return;
    blocks_end_epoch(blocks, request->tallies ? tallies : NULL);
    blocks->epoch++;
    blocks->owner = empty_tally(request);
    blocks->space = chunk->space;
    if (blocks->files != request->image->files)
        blocks->files_epoch = blocks->epoch;
    blocks->files = request->image->files;
}

static bool decode(const struct code_range *range, u64 address,
                   ZydisDecodedInstruction *instruction)
{
    u64 offset = address - range->start;
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    return offset < range->size &&
           ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, range->bytes + offset,
                                                      range->size - offset, instruction));
}

/* These come with packets of their own, or libipt may measure them in another way. */
static bool is_left_to_libipt(const ZydisDecodedInstruction *instruction)
{
    ZydisISAExt extension = instruction->meta.isa_ext;

    if (extension == ZYDIS_ISA_EXT_SSE4A || extension == ZYDIS_ISA_EXT_PADLOCK ||
        extension == ZYDIS_ISA_EXT_KNCV)
        return true; /* no processor with PT has them */
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_VMCALL:
    case ZYDIS_MNEMONIC_VMLAUNCH:
    case ZYDIS_MNEMONIC_VMRESUME:
    case ZYDIS_MNEMONIC_UIRET:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
        return true;
    case ZYDIS_MNEMONIC_MOV:
        return instruction->opcode_map == ZYDIS_OPCODE_MAP_0F && instruction->opcode == MOV_TO_CR &&
               instruction->raw.modrm.reg == 3;
    default:
        return instruction->opcode_map > ZYDIS_OPCODE_MAP_0F3A;
    }
}

static enum step_kind kind_of(const ZydisDecodedInstruction *instruction)
{
    bool is_far = instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;

    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return is_far ? STEP_FAR : STEP_JUMP;
    case ZYDIS_MNEMONIC_CALL:
        return is_far ? STEP_FAR : STEP_CALL;
    case ZYDIS_MNEMONIC_RET:
        return is_far ? STEP_FAR : STEP_RETURN;
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_SYSEXIT:
    case ZYDIS_MNEMONIC_SYSRET:
        return STEP_FAR;
    case ZYDIS_MNEMONIC_XBEGIN:
        return STEP_FLOWS_ON;
    default:
        return instruction->raw.imm[0].is_relative ? STEP_CONDITIONAL : STEP_FLOWS_ON;
    }
}

static void append(struct block *block, const ZydisDecodedInstruction *instruction)
{
    block->count++;
    block->last_offset = (u8)block->size;
    block->size = (u16)(block->size + instruction->length);
    block->kind = (u8)kind_of(instruction);
    if (block->kind == STEP_FLOWS_ON) {
        block->exit = EXIT_DIRECT;
    } else if (instruction->raw.imm[0].is_relative) {
        block->exit = block->kind == STEP_CONDITIONAL ? EXIT_CONDITIONAL : EXIT_DIRECT;
        block->distance = (s32)instruction->raw.imm[0].value.s;
    } else {
        block->exit = block->kind == STEP_RETURN ? EXIT_RETURN : EXIT_INDIRECT;
    }
}

static void fill(struct block *block, const struct code_range *range)
{
    const struct symbol *symbol = code_symbol_at(range, block->first);
    ZydisDecodedInstruction instruction;

    while (block->kind == STEP_FLOWS_ON &&
           block_end(block) / CUT_ALIGNMENT == block->first / CUT_ALIGNMENT &&
           decode(range, block_end(block), &instruction) && !is_left_to_libipt(&instruction))
        append(block, &instruction);
    if (symbol) {
        u64 start = symbol->start - range->object_address + range->start;

        if (block->first + block->last_offset - start < symbol->size)
            block->function = start;
    }
}

static struct block *look_up(struct blocks *blocks, u64 address)
{
    const struct code_range *range = code_range_at(blocks->owner.image, address);
    union map_value *slot = map_slot(&blocks->all, address, range ? code_range_id(range) : 0);
    struct block *block = slot->pointer;

    if (!block) {
        block = slot->pointer = pool_alloc(&blocks->pool, sizeof(*block));
        *block = (struct block){.first = address,
                                .next = {&blocks->none, &blocks->none},
                                .is_from_file = code_is_from_file(range),
                                .exit = EXIT_UNKNOWN};
        if (range)
            fill(block, range);
    }
    return block;
}

struct block *blocks_find(struct blocks *blocks, u64 address, struct block *guess)
{
    bool is_right =
        guess->first == address && guess->is_from_file && guess->epoch >= blocks->files_epoch;
    struct block *block = is_right ? guess : look_up(blocks, address);

    if (block->epoch != blocks->epoch) {
        block->epoch = blocks->epoch;
        block->passes[EDGE_ON] = block->passes[EDGE_AWAY] = 0;
        *array_push(&blocks->current) = block;
    }
    return block;
}

struct step block_part_before(const struct blocks *blocks, const struct block *block, u64 address)
{
    const struct code_range *range = code_range_at(blocks->owner.image, block->first);
    struct step part = {.first = block->first, .kind = STEP_FLOWS_ON};
    ZydisDecodedInstruction instruction;
    u64 at = block->first;

    for (; at < address && decode(range, at, &instruction); at += instruction.length) {
        part.last = at;
        part.count++;
    }
    return at == address ? part : (struct step){0};
}
