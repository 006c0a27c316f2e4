/* Code lies at its old offsets, since mappings refer to those. All else follows it. */
#include "host/export/stand_in.h"

#include <elf.h>

#include "lib/string.h"

#define LAST_CODE_OFFSET (4 * GIB)

struct stand_in {
    struct object *object;
    u64 tail_offset;
    struct buffer tail, names, symbols;
    ARRAY(Elf64_Shdr) sections; /* after the empty one, one for each segment */
};

static u32 add_name(struct stand_in *file, const char *name)
{
    size_t offset = file->names.size;

    buffer_append(&file->names, name, strlen(name) + 1);
    return (u32)offset;
}

static u64 add_to_tail(struct stand_in *file, const void *data, size_t size)
{
    u64 offset = file->tail_offset + file->tail.size;

    buffer_append(&file->tail, data, size);
    buffer_append(&file->tail, &(u64){0}, align_up(size, sizeof(u64)) - size);
    return offset;
}

static bool has_code(const struct segment *segment)
{
    return segment->code.size && segment->offset < LAST_CODE_OFFSET;
}

static void add_segment(struct stand_in *file, FILE *out, const struct segment *segment)
{
    Elf64_Shdr header = {
        .sh_name = add_name(file, segment->executable ? ".text" : ".data"),
        .sh_type = has_code(segment) ? SHT_PROGBITS : SHT_NOBITS,
        .sh_flags = SHF_ALLOC | (segment->executable ? SHF_EXECINSTR : 0),
        .sh_addr = segment->address,
        .sh_offset = segment->offset,
        .sh_size = has_code(segment) ? segment->code.size : segment->memory_size,
    };

    *array_push(&file->sections) = header;
    if (has_code(segment) && !fseeko(out, (off_t)segment->offset, SEEK_SET)) {
        fwrite(segment->code.data, 1, segment->code.size, out);
        file->tail_offset =
            MAX(file->tail_offset, align_up(segment->offset + segment->code.size, sizeof(u64)));
    }
}

static void add_symbols(struct stand_in *file, const symbol_table *table, unsigned type)
{
    const struct object_tables *tables = &file->object->tables;

    for (size_t i = 0; i < table->count; i++) {
        const struct symbol *symbol = &table->items[i];
        const struct segment *segment = segment_find(tables, symbol->start);

        if (!segment)
            continue;

        Elf64_Sym entry = {
            .st_name = add_name(file, object_symbol_name(file->object, symbol)),
            .st_info = (u8)ELF64_ST_INFO(STB_GLOBAL, type),
            .st_shndx = (u16)(segment - tables->segments.items + 1),
            .st_value = symbol->start,
            .st_size = symbol->size,
        };
        buffer_append(&file->symbols, &entry, sizeof(entry));
    }
}

/* The name comes first, so that the section of names can hold its own. */
static Elf64_Shdr *add_section(struct stand_in *file, const char *name, u32 type,
                               const struct buffer *content)
{
    Elf64_Shdr *header = array_push(&file->sections);

    header->sh_name = add_name(file, name);
    header->sh_type = type;
    header->sh_addralign = sizeof(u32);
    header->sh_offset = add_to_tail(file, content->data, content->size);
    header->sh_size = content->size;
    return header;
}

static void add_build_id(struct stand_in *file, struct bytes id)
{
    struct buffer note = {0};

    buffer_append(&note, &(Elf64_Nhdr){sizeof("GNU"), (u32)id.size, NT_GNU_BUILD_ID},
                  sizeof(Elf64_Nhdr));
    buffer_append(&note, "GNU", sizeof("GNU"));
    buffer_append(&note, id.data, id.size);
    add_section(file, ".note.gnu.build-id", SHT_NOTE, &note);
    free(note.data);
}

static void add_tables(struct stand_in *file, const struct object_tables *tables)
{
    buffer_append(&file->symbols, &(Elf64_Sym){0}, sizeof(Elf64_Sym));
    add_symbols(file, &tables->functions, STT_FUNC);
    add_symbols(file, &tables->variables, STT_OBJECT);
    if (tables->build_id.size)
        add_build_id(file, tables->build_id);

    Elf64_Shdr *symbols = add_section(file, ".symtab", SHT_SYMTAB, &file->symbols);
    symbols->sh_link = (u32)file->sections.count;
    symbols->sh_info = 1;
    symbols->sh_entsize = sizeof(Elf64_Sym);
    add_section(file, ".strtab", SHT_STRTAB, &file->names);
}

static void add_program_header(struct stand_in *file, const struct segment *segment)
{
    Elf64_Phdr header = {
        .p_type = PT_LOAD,
        .p_flags = PF_R | (segment->executable ? PF_X : 0),
        .p_offset = segment->offset,
        .p_vaddr = segment->address,
        .p_filesz = segment->file_size,
        .p_memsz = segment->memory_size,
    };

    add_to_tail(file, &header, sizeof(header));
}

void stand_in_write(FILE *out, struct object *object)
{
    const struct object_tables *tables = object_tables(object);
    struct stand_in file = {.object = object, .tail_offset = sizeof(Elf64_Ehdr)};
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof(header),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = (u16)tables->segments.count,
        .e_shentsize = sizeof(Elf64_Shdr),
    };

    add_name(&file, "");
    (void)array_push(&file.sections);
    for (size_t i = 0; i < tables->segments.count; i++)
        add_segment(&file, out, &tables->segments.items[i]);
    add_tables(&file, tables);
    header.e_phoff = file.tail_offset + file.tail.size;
    for (size_t i = 0; i < tables->segments.count; i++)
        add_program_header(&file, &tables->segments.items[i]);
    header.e_shoff =
        add_to_tail(&file, file.sections.items, file.sections.count * sizeof(Elf64_Shdr));
    header.e_shnum = (u16)file.sections.count;
    header.e_shstrndx = (u16)(header.e_shnum - 1);

    if (!fseeko(out, (off_t)file.tail_offset, SEEK_SET))
        fwrite(file.tail.data, 1, file.tail.size, out);
    if (!fseeko(out, 0, SEEK_SET))
        fwrite(&header, sizeof(header), 1, out);
    free(file.tail.data);
    free(file.names.data);
    free(file.symbols.data);
    free(file.sections.items);
}
