#include "host/elf/cpython.h"

#include <Zydis/Zydis.h>

#include "host/elf/elf_file.h"
#include "lib/string.h"

#define OLD_EVAL        "PyEval_EvalFrameEx" /* up to 3.5 */
#define IN_EITHER_EVAL  "PyEval_EvalFrame"
#define TYPE_BASIC_SIZE 32
#define FINAL_RELEASE   0xf

/* From each version's headers. `interpreters` counts from _PyRuntime here. */
static const struct python_layout_message layouts[] = {
    {
        .version = 0x030b0000,
        .interpreters = 40,
        .interpreter_next = 0,
        .interpreter_threads = 16,
        .thread_next = 8,
        .thread_id = 152,
        .thread_frames = 56,
        .has_c_frames = true,
        .c_frame_current = 8,
        .c_frame_previous = 16,
        .frame_code = 32,
        .frame_previous = 48,
        .frame_instruction = 56,
        .frame_mark = 68, /* is_entry */
        .entry_mark = true,
        .code_first_line = 72,
        .code_file = 112,
        .code_name = 128,
        .code_lines = 136,
        .code_bytecode = 184,
        .ascii_text = 48,
        .wide_text = 72,
    },
    {
        .version = 0x030c0000,
        .interpreters = 40,
        .interpreter_next = 0,
        .interpreter_threads = 72,
        .thread_next = 8,
        .thread_id = 136,
        .thread_frames = 56,
        .has_c_frames = true,
        .c_frame_current = 0,
        .c_frame_previous = 8,
        .frame_code = 0,
        .frame_previous = 8,
        .frame_instruction = 56,
        .frame_mark = 70, /* owner */
        .entry_mark = 3,  /* FRAME_OWNED_BY_CSTACK */
        .entry_is_shim = true,
        .code_first_line = 68,
        .code_file = 112,
        .code_name = 128,
        .code_lines = 136,
        .code_bytecode = 192,
        .ascii_text = 40,
        .wide_text = 56,
    },
    {
        .version = 0x030d0000,
        .interpreters = 632,
        .interpreter_next = 7264,
        .interpreter_threads = 7344,
        .thread_next = 8,
        .thread_id = 152,
        .thread_frames = 72,
        .frame_code = 0,
        .frame_previous = 8,
        .frame_instruction = 56,
        .frame_mark = 70,
        .entry_mark = 3,
        .entry_is_shim = true,
        .code_first_line = 68,
        .code_file = 112,
        .code_name = 128,
        .code_lines = 136,
        .code_bytecode = 200,
        .ascii_text = 40,
        .wide_text = 56,
    },
};

struct build {
    struct bytes content;
    struct object_tables tables;
};

/* Every file of a job comes by, so this looks only at its tables of names, and copies nothing. */
static bool mentions_eval(struct bytes file)
{
    elf_version(EV_CURRENT);

    Elf *elf = elf_memory((char *)file.data, file.size);
    GElf_Shdr header;
    bool is_found = false;

    for (Elf_Scn *section = elf_nextscn(elf, NULL); section && !is_found;
         section = elf_nextscn(elf, section)) {
        is_found = gelf_getshdr(section, &header) && header.sh_type == SHT_STRTAB &&
                   header.sh_offset < file.size && header.sh_size <= file.size - header.sh_offset &&
                   memmem(file.data + header.sh_offset, header.sh_size, IN_EITHER_EVAL,
                          strlen(IN_EITHER_EVAL));
    }
    elf_end(elf);
    return is_found;
}

static const struct symbol *symbol_named(const symbol_table *table, const char *name)
{
    for (size_t i = 0; i < table->count; i++) {
        if (!strcmp(table->items[i].name, name))
            return &table->items[i];
    }
    return NULL;
}

/* Empty unless the file holds all of it. */
static struct bytes content_of(const struct build *build, const struct symbol *symbol)
{
    const struct segment *segment = symbol ? segment_find(&build->tables, symbol->start) : NULL;
    u64 offset = segment ? symbol->start - segment->address + segment->offset : UINT64_MAX;

    if (offset >= build->content.size || symbol->size > build->content.size - offset)
        return (struct bytes){0};
    return (struct bytes){build->content.data + offset, symbol->size};
}

/* 0 where there is none. */
static u64 word_of_variable(const struct build *build, const char *name, size_t offset)
{
    struct bytes content = content_of(build, symbol_named(&build->tables.variables, name));
    u64 word = 0;

    if (content.size >= offset + sizeof(word))
        memcpy(&word, content.data + offset, sizeof(word));
    return word;
}

/* Objects have other sizes in a free-threaded build, and members move between previews. */
static const struct python_layout_message *layout_of(const struct build *build, u64 version)
{
    for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
        if (version >> 16 == layouts[i].version >> 16 &&
            bit_field(version, 7, 4) == FINAL_RELEASE &&
            word_of_variable(build, "PyCode_Type", TYPE_BASIC_SIZE) == layouts[i].code_bytecode)
            return &layouts[i];
    }
    return NULL;
}

static bool stores_to_member(const ZydisDecodedInstruction *instruction, u64 member)
{
    const u8 move_from_register = 0x89;

    return instruction->mnemonic == ZYDIS_MNEMONIC_MOV &&
           instruction->opcode == move_from_register &&
           !(instruction->attributes & ZYDIS_ATTRIB_HAS_SIB) && /* as a local's address has */
           (u64)instruction->raw.disp.value == member;
}

/*
 * The setup ends at the first branch after the _PyCFrame is linked. The cold part has no name in a
 * stripped file, but only there do conditional branches lead into the middle of another function.
 */
static void study_eval(const struct build *build, const struct symbol *eval,
                       struct python_layout_message *layout)
{
    struct bytes code = content_of(build, eval);
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    bool has_linked = false;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (size_t at = 0;
         at < code.size && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
                               &decoder, NULL, code.data + at, code.size - at, &instruction));) {
        at += instruction.length;
        has_linked |= layout->has_c_frames && stores_to_member(&instruction, layout->thread_frames);
        if (has_linked && !layout->setup_size && instruction.meta.branch_type)
            layout->setup_size = at;
        if (instruction.meta.category != ZYDIS_CATEGORY_COND_BR)
            continue;

        u64 target = eval->start + at + instruction.raw.imm[0].value.u;
        const struct symbol *other = symbol_find(&build->tables.functions, target);

        if (other && other != eval && other->start != target && other->size > layout->cold_size) {
            layout->cold_start = other->start - eval->start;
            layout->cold_size = other->size;
        }
    }
}

static bool describe(const struct build *build, struct python_layout_message *layout)
{
    const symbol_table *functions = &build->tables.functions;
    const struct symbol *eval =
        symbol_named(functions, CPYTHON_EVAL) ?: symbol_named(functions, OLD_EVAL);
    const struct symbol *runtime = symbol_named(&build->tables.variables, "_PyRuntime");
    struct bytes code = content_of(build, eval);
    u64 version = word_of_variable(build, "Py_Version", 0);
    const struct python_layout_message *known = layout_of(build, version);

    if (!eval || !code.size)
        return false;
    *layout = (struct python_layout_message){0};
    if (known && runtime) {
        *layout = *known;
        layout->interpreters += runtime->start - eval->start;
        study_eval(build, eval, layout);
    }
    layout->version = version;
    layout->eval_offset = (u64)(code.data - build->content.data);
    layout->eval_size = code.size;
    return true;
}

bool cpython_describe(struct bytes elf_file, struct python_layout_message *layout)
{
    if (elf_file.size < SELFMAG || memcmp(elf_file.data, ELFMAG, SELFMAG) != 0 ||
        !mentions_eval(elf_file))
        return false;

    struct elf_file *file = elf_file_of_bytes(elf_file);
    struct build build = {.content = elf_file};

    if (file)
        elf_file_read_tables(file, &build.tables);

    bool is_cpython = describe(&build, layout);

    object_tables_release(&build.tables);
    elf_file_close(file);
    return is_cpython;
}
