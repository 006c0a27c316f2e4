/* What we read of debug information ourselves: Go's table, a .dwp's index, compressed sections. */
#include <stddef.h>

#include "host/elf/dwarf_package.h"
#include "host/elf/elf_source.h"
#include "host/elf/inflate.h"
#include "host/util/hash.h"
#include "lib/string.h"
#include "tests/fuzz/fuzz.h"

#define SECTION_NAMES "\0.gopclntab\0.noptrdata"
#define MODULE_WORDS  41
#define TABLE_PARTS   5
#define PREFIX_SIZE   (2 + TABLE_PARTS)

/* All that leads to the table, so that no input is spent on getting there. The input follows. */
struct go_program {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    Elf64_Shdr sections[4];
    char names[sizeof(SECTION_NAMES)];
    u64 module[MODULE_WORDS];
    struct {
        u8 start[8];
        u64 function_count, file_count, text_address, parts[TABLE_PARTS];
    } table;
};

#define AT(member) offsetof(struct go_program, member)
#define SECTION(name, type, member)                                                                \
    {                                                                                              \
        .sh_name = (name), .sh_type = (type), .sh_addr = AT(member), .sh_offset = AT(member),      \
        .sh_size = sizeof(((struct go_program *)0)->member)                                        \
    }

static struct elf_file *go_program_of(const u8 *data, size_t size)
{
    struct go_program program = {
        .header = {.e_ident = ELFMAG "\2\1\1",
                   .e_version = EV_CURRENT,
                   .e_phoff = AT(segment),
                   .e_shoff = AT(sections),
                   .e_phnum = 1,
                   .e_shnum = ARRAY_SIZE(program.sections),
                   .e_shstrndx = 1},
        .segment = {.p_type = PT_LOAD, .p_filesz = sizeof(program) + size - PREFIX_SIZE},
        .sections = {[1] = SECTION(0, SHT_STRTAB, names),
                     [2] = SECTION(1, SHT_PROGBITS, table),
                     [3] = SECTION(sizeof("\0.gopclntab"), SHT_PROGBITS, module)},
        .names = SECTION_NAMES,
        .table = {{0xf0 | (data[0] & 1), 0xff, 0xff, 0xff, 0, 0, 1, sizeof(u64)}, data[1]},
    };
    struct buffer content = {0};

    for (size_t i = 0; i < TABLE_PARTS; i++)
        program.table.parts[i] = sizeof(program.table) + data[2 + i];
    for (size_t i = 0; i < MODULE_WORDS; i++)
        program.module[i] = AT(table) + (i ? program.table.parts[0] : 0);
    buffer_append(&content, &program, sizeof(program));
    buffer_append(&content, data + PREFIX_SIZE, size - PREFIX_SIZE);

    struct elf_file *file = elf_file_of_bytes(bytes_of_buffer(&content));
    free(content.data);
    return file;
}

static void read_go(struct elf_file *file)
{
    struct object_tables tables = {0};

    elf_file_read_tables(file, &tables);
    if (!file->go)
        abort();
    elf_file_read_rows(file, &tables.rows);
    for (size_t i = 0; i < tables.functions.count; i++) {
        struct source_line lines[MAX_INLINE_DEPTH];

        elf_file_lines_at(file, tables.functions.items[i].start, lines);
        elf_file_read_inlined(file, &tables.functions.items[i], &tables.listing.inlined);
        content_hash(bytes_of_text(tables.functions.items[i].name));
    }
    for (size_t i = 0; i < tables.rows.lines.count; i++)
        content_hash(bytes_of_text(tables.rows.lines.items[i].file));
    object_tables_release(&tables);
    elf_file_close(file);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    struct bytes input = {data, size};
    struct package_row row = package_find(input, 0);
    struct buffer out = {0};

    content_hash(package_share(&row, 1, input));
    inflate_section(input, &out);
    inflate_legacy_section(input, &out);
    inflate_xz(input, &out);
    free(out.data);
    if (size >= PREFIX_SIZE)
        read_go(go_program_of(data, size));
    return 0;
}
