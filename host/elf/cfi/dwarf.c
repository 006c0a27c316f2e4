#include "host/elf/cfi/dwarf.h"

#include <dwarf.h>

#include "host/elf/cfi/numbers.h"
#include "host/elf/cfi/program.h"

#define ENCODING_FORMAT      0x0f
#define ENCODING_APPLICATION 0x70
#define EH_FRAME_HDR_VERSION 1

struct frames {
    const unsigned char *ident;
    Elf_Data data;
    struct cfi_section section;
    bool is_eh_frame;

    /* The last one used: a run of functions shares it. */
    Dwarf_Off cie_offset;
    Dwarf_CIE cie;
    u8 address_encoding;
};

static u64 get_encoded_number(struct reader *in, u8 encoding)
{
    switch (encoding & ENCODING_FORMAT) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return get_little_endian(in, sizeof(u64));
    case DW_EH_PE_udata4:
        return get_little_endian(in, sizeof(u32));
    case DW_EH_PE_sdata4:
        return (u64)(s32)get_little_endian(in, sizeof(u32));
    case DW_EH_PE_udata2:
        return get_little_endian(in, sizeof(u16));
    case DW_EH_PE_sdata2:
        return (u64)(s16)get_little_endian(in, sizeof(u16));
    case DW_EH_PE_uleb128:
        return get_number(in);
    case DW_EH_PE_sleb128:
        return get_signed_number(in);
    default:
        in->failed = true;
        return 0;
    }
}

static u64 get_encoded_address(struct reader *in, u8 encoding, struct cfi_section section)
{
    u64 here = section.address + (u64)(in->next - section.bytes.data);
    u64 number = get_encoded_number(in, encoding);

    if ((encoding & ENCODING_APPLICATION) == DW_EH_PE_pcrel)
        return here + number;
    in->failed |= (encoding & ENCODING_APPLICATION) != DW_EH_PE_absptr;
    return number;
}

/* The augmentation has one letter for each field of its data; 'R' is the one that matters. */
static u8 address_encoding(const Dwarf_CIE *cie)
{
    struct reader in =
        reader_over((struct bytes){cie->augmentation_data, cie->augmentation_data_size});

    for (const char *letter = cie->augmentation; *letter && cie->augmentation_data; letter++) {
        if (*letter == 'R')
            return get_byte(&in);
        if (*letter == 'L')
            get_byte(&in);
        if (*letter == 'P')
            get_encoded_number(&in, get_byte(&in));
    }
    return DW_EH_PE_absptr;
}

static int read_entry(struct frames *frames, Dwarf_Off offset, Dwarf_Off *next,
                      Dwarf_CFI_Entry *entry)
{
    return dwarf_next_cfi(frames->ident, &frames->data, frames->is_eh_frame, offset, next, entry);
}

static bool select_cie(struct frames *frames, Dwarf_Off offset)
{
    Dwarf_CFI_Entry entry;
    Dwarf_Off next;

    if (offset >= frames->data.d_size)
        return false;
    if (offset == frames->cie_offset)
        return true;
    if (read_entry(frames, offset, &next, &entry) != 0 || !dwarf_cfi_cie_p(&entry) ||
        entry.cie.initial_instructions > entry.cie.initial_instructions_end)
        return false;
    frames->cie_offset = offset;
    frames->cie = entry.cie;
    frames->address_encoding = address_encoding(&entry.cie);
    return true;
}

static void visit_function(struct frames *frames, const Dwarf_FDE *fde, cfi_visitor *visit,
                           void *context)
{
    if (fde->start > fde->end || !select_cie(frames, fde->CIE_pointer))
        return;

    struct reader in = {fde->start, fde->end, false};
    u64 address = get_encoded_address(&in, frames->address_encoding, frames->section);
    u64 size = get_encoded_number(&in, frames->address_encoding);

    if (frames->cie.augmentation[0] == 'z')
        get_bytes(&in);
    /* Linkers leave the entries of discarded functions at address 0. */
    if (!in.failed && address)
        visit(context, &(struct cfi_function){
                           address, size, &frames->cie, {in.next, (size_t)(in.end - in.next)}});
}

void cfi_each_function(Elf *elf, struct cfi_section section, bool is_eh_frame, cfi_visitor *visit,
                       void *context)
{
    struct frames frames = {
        .ident = (const unsigned char *)elf_getident(elf, NULL),
        .data = {.d_buf = (void *)section.bytes.data, .d_size = section.bytes.size},
        .section = section,
        .is_eh_frame = is_eh_frame,
        .cie_offset = section.bytes.size,
    };

    for (Dwarf_Off offset = 0, next; offset < section.bytes.size; offset = next) {
        Dwarf_CFI_Entry entry;

        /* libdw gives the next offset after a damaged entry too, if its length was sound. */
        next = offset;
        if (read_entry(&frames, offset, &next, &entry) == 0 && !dwarf_cfi_cie_p(&entry))
            visit_function(&frames, &entry.fde, visit, context);
        if (next <= offset)
            break;
    }
}

static void add_function(void *builder, const struct cfi_function *function)
{
    cfi_run_program(builder, function->cie, function->instructions, function->address,
                    function->size);
}

void cfi_add_eh_frame(struct cfi_builder *builder, Elf *elf, struct cfi_section section)
{
    cfi_each_function(elf, section, true, add_function, builder);
}

void cfi_add_debug_frame(struct cfi_builder *builder, Elf *elf, struct cfi_section section)
{
    cfi_each_function(elf, section, false, add_function, builder);
}

u64 cfi_eh_frame_address(struct cfi_section header)
{
    struct reader in = reader_over(header.bytes);
    u8 version = get_byte(&in);
    u8 encoding = get_byte(&in);

    get_little_endian(&in, sizeof(u16)); /* the encodings of its search table */

    u64 address = get_encoded_address(&in, encoding, header);

    return version == EH_FRAME_HDR_VERSION && !in.failed ? address : 0;
}
