/* Stripped code keeps one .eh_frame entry for each function, which tells where they begin and end.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "host/trace/elf_symbols.h"
#include "lib/wire/cursor.h"

#define FORMAT_MASK 0x0f
#define BASE_MASK   0x70

/* Compilers for x86-64 write only these widths. */
static u64 get_encoded(struct reader *in, u8 encoding)
{
    u8 format = encoding & FORMAT_MASK;
    size_t size =
        format == DW_EH_PE_udata4 || format == DW_EH_PE_sdata4 ? sizeof(u32) : sizeof(u64);
    u64 value = 0;

    for (size_t i = 0; i < size; i++)
        value |= (u64)get_byte(in) << 8 * i;
    return format == DW_EH_PE_sdata4 ? (u64)(s32)value : value;
}

static u8 address_encoding(const Dwarf_CIE *cie)
{
    struct reader in =
        reader_over((struct bytes){cie->augmentation_data, cie->augmentation_data_size});

    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == 'R')
            return get_byte(&in);
        if (*letter == 'L')
            get_byte(&in);
        if (*letter == 'P')
            get_encoded(&in, get_byte(&in));
    }
    return DW_EH_PE_absptr;
}

static void add_range(symbol_table *ranges, const Dwarf_FDE *fde, u8 encoding, u64 field_address)
{
    struct reader in = {fde->start, fde->end, false};
    u64 start = get_encoded(&in, encoding), size = get_encoded(&in, encoding);

    if ((encoding & BASE_MASK) == DW_EH_PE_pcrel)
        start += field_address;
    if (!in.failed && start && size)
        *array_push(ranges) = (struct symbol){start, size, ""};
}

void elf_read_fde_ranges(struct elf_file *file, symbol_table *ranges)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(elf_file_section(file, ".eh_frame", &header), NULL);
    const u8 *identity = (const u8 *)elf_getident(file->elf, NULL);
    struct map encodings = {0}; /* by the CIE's offset, plus one so that none is zero */
    Dwarf_CFI_Entry entry;
    Dwarf_Off next;

    for (Dwarf_Off at = 0; data && !dwarf_next_cfi(identity, data, true, at, &next, &entry);
         at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            map_slot(&encodings, at, 0)->number = address_encoding(&entry.cie) + 1U;
            continue;
        }

        u64 encoding = map_get(&encodings, entry.fde.CIE_pointer, 0).number;
        if (encoding)
            add_range(ranges, &entry.fde, (u8)(encoding - 1),
                      header.sh_addr + (u64)(entry.fde.start - (const u8 *)data->d_buf));
    }
    free(encodings.entries);
}
