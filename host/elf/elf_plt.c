/* A PLT entry has no symbol. It is named after the relocation of the slot that it jumps through. */
#include <inttypes.h>

#include "host/elf/elf_symbols.h"
#include "lib/string.h"

#define USUAL_ENTRY_SIZE 16
#define SHORT_ENTRY_SIZE 8

static const u8 jump_through_slot[] = {0xff, 0x25}; /* jmp *disp32(%rip) */

static const char *indirect_name(struct elf_file *file, const symbol_table *indirect, u64 resolver)
{
    const struct symbol *symbol = symbol_find(indirect, resolver);

    /* The second is what binutils and perf call it. */
    return symbol ? symbol->name : pool_printf(&file->pool, "*ABS*+0x%" PRIx64, resolver);
}

static const char *target_name(struct elf_file *file, const symbol_table *indirect,
                               const GElf_Shdr *relocations, const GElf_Rela *relocation)
{
    Elf_Scn *symbols = elf_getscn(file->elf, relocations->sh_link);
    GElf_Shdr header;
    GElf_Sym symbol;

    switch (GELF_R_TYPE(relocation->r_info)) {
    case R_X86_64_IRELATIVE:
        return indirect_name(file, indirect, (u64)relocation->r_addend);
    case R_X86_64_JUMP_SLOT:
    case R_X86_64_GLOB_DAT:
        if (gelf_getshdr(symbols, &header) &&
            gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
            return elf_strptr(file->elf, header.sh_link, symbol.st_name);
        return NULL;
    default:
        return NULL;
    }
}

static void name_slots(struct elf_file *file, const char *section, const symbol_table *indirect,
                       struct map *slots)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(elf_file_section(file, section, &header), NULL);
    GElf_Rela relocation;

    for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
        const char *name = target_name(file, indirect, &header, &relocation);

        if (name)
            map_slot(slots, relocation.r_offset, 0)->pointer = (void *)name;
    }
}

/* The address of the slot, or 0. The jump may follow endbr64 or a prefix. */
static u64 slot_of_entry(const u8 *entry, size_t size, u64 address)
{
    s32 displacement;
    const u8 *jump =
        memmem(entry, size - sizeof(displacement), jump_through_slot, sizeof(jump_through_slot));

    if (!jump)
        return 0;
    jump += sizeof(jump_through_slot);
    memcpy(&displacement, jump, sizeof(displacement));
    return address + (u64)(jump - entry) + sizeof(displacement) + (u64)(s64)displacement;
}

static void read_entries(struct elf_file *file, const char *section, const struct map *slots,
                         symbol_table *entries)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(elf_file_section(file, section, &header), NULL);

    if (!data || !data->d_buf)
        return;

    size_t size = header.sh_addralign == SHORT_ENTRY_SIZE ? SHORT_ENTRY_SIZE : USUAL_ENTRY_SIZE;
    for (size_t at = 0; at + size <= data->d_size; at += size) {
        u64 slot = slot_of_entry((const u8 *)data->d_buf + at, size, header.sh_addr + at);
        const char *name = map_get(slots, slot, 0).pointer;

        if (name)
            *array_push(entries) = (struct symbol){header.sh_addr + at, size,
                                                   pool_printf(&file->pool, "%s@plt", name)};
    }
}

void elf_read_plt(struct elf_file *file, const symbol_table *indirect, symbol_table *entries)
{
    struct map slots = {0};

    name_slots(file, ".rela.plt", indirect, &slots);
    name_slots(file, ".rela.dyn", indirect, &slots);
    read_entries(file, ".plt", &slots, entries);
    read_entries(file, ".plt.sec", &slots, entries);
    read_entries(file, ".plt.got", &slots, entries);
    free(slots.entries);
}
