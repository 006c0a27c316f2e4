#include "host/elf/function_symbols.h"

#include "host/elf/debug_files.h"
#include "host/elf/go_table.h"
#include "lib/string.h"

#define VERSION_HIDDEN 0x8000

/* 0, where the header lies, if the address is not in the file's code. */
static u64 offset_of_code(const struct elf_file *file, u64 address)
{
    GElf_Phdr header;

    for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
        if (header.p_type == PT_LOAD && header.p_flags & PF_X &&
            address - header.p_vaddr < header.p_filesz)
            return address - header.p_vaddr + header.p_offset;
    }
    return 0;
}

/* A .symtab has "name@OLD" and "name@@DEFAULT"; a .dynsym has a table of `versions`. */
static bool is_old_version(const char *name, Elf_Data *versions, int index)
{
    GElf_Versym version;

    if (versions)
        return gelf_getversym(versions, index, &version) && version & VERSION_HIDDEN;
    return strchr(name, '@') && !strstr(name, "@@");
}

static Elf_Data *section_data(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    return file ? elf_getdata(elf_file_section(file, name, header), NULL) : NULL;
}

/* False if `from` has no such table. */
static bool read_table(struct function_symbols *symbols, const struct elf_file *from,
                       const char *table_name)
{
    GElf_Shdr table, unused;
    Elf_Data *data = section_data(from, table_name, &table);
    Elf_Data *versions =
        data && table.sh_type == SHT_DYNSYM ? section_data(from, ".gnu.version", &unused) : NULL;
    GElf_Sym symbol;

    for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(from->elf, table.sh_link, symbol.st_name);
        int type = GELF_ST_TYPE(symbol.st_info);

        if (!name || !*name || symbol.st_shndx == SHN_UNDEF ||
            (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE))
            continue;

        u64 offset = offset_of_code(symbols->file, symbol.st_value);
        struct bytes bare_name = {(const u8 *)name, strcspn(name, "@")};
        if (offset)
            *array_push(&symbols->all) = (struct function_symbol){
                pool_string(&symbols->file->pool, bare_name), offset, symbol.st_size,
                type == STT_GNU_IFUNC, is_old_version(name, versions, i)};
    }
    return data != NULL;
}

static void read_what_stripping_leaves(struct function_symbols *symbols)
{
    symbol_table go = {0};

    read_table(symbols, symbols->file, ".dynsym");
    read_table(symbols, debug_file_mini(symbols->file), ".symtab");
    go_read_functions(symbols->file, &go);
    for (size_t i = 0; i < go.count; i++) {
        u64 offset = offset_of_code(symbols->file, go.items[i].start);

        if (offset)
            *array_push(&symbols->all) = (struct function_symbol){
                .name = go.items[i].name, .offset = offset, .size = go.items[i].size};
    }
    free(go.items);
}

struct function_symbols function_symbols_read(const char *path, struct bytes content)
{
    struct function_symbols symbols = {0};

    if (content.size < SELFMAG || memcmp(content.data, ELFMAG, SELFMAG) != 0)
        return symbols;
    symbols.file = elf_file_of_bytes(content);
    if (!symbols.file || !symbols.file->elf)
        return symbols;
    symbols.file->path = path;
    if (!read_table(&symbols, symbols.file, ".symtab") &&
        !read_table(&symbols, elf_file_debug(symbols.file), ".symtab"))
        read_what_stripping_leaves(&symbols);
    return symbols;
}

void function_symbols_release(struct function_symbols *symbols)
{
    free(symbols->all.items);
    elf_file_close(symbols->file);
}
