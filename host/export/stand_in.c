/* Code lies at its old offsets, since mappings refer to those. All else follows it. */
#include "host/export/stand_in.h"

#include <gelf.h>

#include "lib/string.h"

#define LAST_CODE_OFFSET GIB /* libelf fills what comes before with zeros */

struct stand_in {
    struct object *object;
    Elf *elf;
    u64 end; /* of all that has a place so far */
    struct buffer names, symbols, note;
};

static u32 add_name(struct stand_in *file, const char *name)
{
    size_t offset = file->names.size;

    buffer_append(&file->names, name, strlen(name) + 1);
    return (u32)offset;
}

static u64 take_room(struct stand_in *file, size_t size)
{
    u64 offset = align_up(file->end, sizeof(u64));

    file->end = offset + size;
    return offset;
}

/* Returns its index, or 0. `content` must last until the file is written. */
static size_t add_section(struct stand_in *file, GElf_Shdr header, const void *content)
{
    Elf_Scn *section = elf_newscn(file->elf);
    Elf_Data *data = content ? elf_newdata(section) : NULL;

    if (data) {
        data->d_buf = (void *)content;
        data->d_size = header.sh_size;
        data->d_align = 1;
    }
    return gelf_update_shdr(section, &header) ? elf_ndxscn(section) : 0;
}

static size_t append_section(struct stand_in *file, GElf_Shdr header, const struct buffer *content)
{
    header.sh_offset = take_room(file, content->size);
    header.sh_size = content->size;
    header.sh_addralign = sizeof(u32);
    return add_section(file, header, content->data);
}

/* A segment may begin with the old file's header, whose place the new one needs. */
static void add_segment(struct stand_in *file, const struct segment *segment)
{
    u64 skipped = sizeof(Elf64_Ehdr) - MIN(segment->offset, sizeof(Elf64_Ehdr));
    GElf_Shdr header = {
        .sh_name = add_name(file, segment->executable ? ".text" : ".data"),
        .sh_type = SHT_NOBITS,
        .sh_flags = SHF_ALLOC | (segment->executable ? SHF_EXECINSTR : 0),
        .sh_addr = segment->address,
        .sh_offset = segment->offset,
        .sh_size = segment->memory_size,
    };

    if (segment->code.size <= skipped || segment->offset >= LAST_CODE_OFFSET) {
        add_section(file, header, NULL);
        return;
    }
    header.sh_type = SHT_PROGBITS;
    header.sh_addr += skipped;
    header.sh_offset += skipped;
    header.sh_size = segment->code.size - skipped;
    file->end = MAX(file->end, header.sh_offset + header.sh_size);
    add_section(file, header, segment->code.data + skipped);
}

/* After the empty section there is one for each segment. */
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

static void add_build_id(struct stand_in *file, struct bytes id)
{
    buffer_append(&file->note, &(Elf64_Nhdr){sizeof("GNU"), (u32)id.size, NT_GNU_BUILD_ID},
                  sizeof(Elf64_Nhdr));
    buffer_append(&file->note, "GNU", sizeof("GNU"));
    buffer_append(&file->note, id.data, id.size);
    append_section(
        file, (GElf_Shdr){.sh_name = add_name(file, ".note.gnu.build-id"), .sh_type = SHT_NOTE},
        &file->note);
}

/* Returns the index of the section of names, which serves symbols and sections alike. */
static size_t add_tables(struct stand_in *file, const struct object_tables *tables)
{
    GElf_Shdr names = {.sh_name = add_name(file, ".strtab"), .sh_type = SHT_STRTAB};
    GElf_Shdr symbols = {.sh_name = add_name(file, ".symtab"),
                         .sh_type = SHT_SYMTAB,
                         .sh_info = 1,
                         .sh_entsize = sizeof(Elf64_Sym)};

    buffer_append(&file->symbols, &(Elf64_Sym){0}, sizeof(Elf64_Sym));
    add_symbols(file, &tables->functions, STT_FUNC);
    add_symbols(file, &tables->variables, STT_OBJECT);
    if (tables->build_id.size)
        add_build_id(file, tables->build_id);
    symbols.sh_link = (u32)append_section(file, names, &file->names);
    append_section(file, symbols, &file->symbols);
    return symbols.sh_link;
}

static void add_program_headers(struct stand_in *file, const struct object_tables *tables)
{
    gelf_newphdr(file->elf, tables->segments.count);
    for (size_t i = 0; i < tables->segments.count; i++) {
        const struct segment *segment = &tables->segments.items[i];

        gelf_update_phdr(file->elf, (int)i,
                         &(GElf_Phdr){.p_type = PT_LOAD,
                                      .p_flags = PF_R | (segment->executable ? PF_X : 0),
                                      .p_offset = segment->offset,
                                      .p_vaddr = segment->address,
                                      .p_filesz = segment->file_size,
                                      .p_memsz = segment->memory_size});
    }
}

static bool write_elf(struct stand_in *file, const struct object_tables *tables)
{
    Elf64_Ehdr *header = elf64_newehdr(file->elf);
    size_t section_count = 0;

    if (!header)
        return false;
    header->e_ident[EI_DATA] = ELFDATA2LSB;
    header->e_type = ET_DYN;
    header->e_machine = EM_X86_64;
    header->e_version = EV_CURRENT;
    add_name(file, "");
    for (size_t i = 0; i < tables->segments.count; i++)
        add_segment(file, &tables->segments.items[i]);
    header->e_shstrndx = (u16)add_tables(file, tables);
    add_program_headers(file, tables);
    elf_getshdrnum(file->elf, &section_count);
    header->e_shoff = take_room(file, section_count * sizeof(Elf64_Shdr));
    /* Last, since libelf blanks all that lies between the sections and their headers. */
    header->e_phoff = take_room(file, tables->segments.count * sizeof(Elf64_Phdr));
    elf_flagelf(file->elf, ELF_C_SET, ELF_F_LAYOUT);
    return elf_update(file->elf, ELF_C_WRITE) >= 0;
}

bool stand_in_write(int descriptor, struct object *object)
{
    elf_version(EV_CURRENT);

    struct stand_in file = {.object = object,
                            .elf = elf_begin(descriptor, ELF_C_WRITE, NULL),
                            .end = sizeof(Elf64_Ehdr)};
    bool is_written = write_elf(&file, object_tables(object));

    elf_end(file.elf);
    free(file.names.data);
    free(file.symbols.data);
    free(file.note.data);
    return is_written;
}
