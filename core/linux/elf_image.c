#include "core/linux/elf_image.h"

#include <linux/elf.h>

#include "arch/paging.h"
#include "lib/string.h"
#include "lib/wire/files.h"
#include "lib/wire/trace.h"

#define LARGEST_ALIGNMENT GIB

static const char truncated[] = "is truncated";
static const char malformed[] = "has malformed program headers";

static const char *check_header(const Elf64_Ehdr *header)
{
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return "is not an ELF file";
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != EM_X86_64)
        return "is not for x86-64";
    if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
        return "is not an executable";
    return header->e_phentsize == sizeof(Elf64_Phdr) ? NULL : malformed;
}

static const char *add_segment(struct elf_image *image, const Elf64_Phdr *load, u64 file_size)
{
    if (load->p_offset > file_size || load->p_filesz > file_size - load->p_offset)
        return truncated;
    if (load->p_filesz > load->p_memsz || load->p_vaddr >= USER_END ||
        load->p_memsz > USER_END - load->p_vaddr || (load->p_vaddr - load->p_offset) % PAGE_SIZE)
        return malformed;
    if (image->segment_count == ELF_MAX_SEGMENTS)
        return "has too many segments";
    if (load->p_memsz == 0)
        return NULL;

    image->segments[image->segment_count++] = (struct elf_segment){
        .address = load->p_vaddr,
        .size = load->p_memsz,
        .offset = load->p_offset,
        .file_size = load->p_filesz,
        .access = (u8)((load->p_flags & PF_R ? MAPPING_READ : 0) |
                       (load->p_flags & PF_W ? MAPPING_WRITE : 0) |
                       (load->p_flags & PF_X ? MAPPING_EXECUTE : 0)),
    };
    image->start = MIN(image->start, align_down(load->p_vaddr, PAGE_SIZE));
    image->end = MAX(image->end, align_up(load->p_vaddr + load->p_memsz, PAGE_SIZE));
    if (load->p_align <= LARGEST_ALIGNMENT && (load->p_align & (load->p_align - 1)) == 0)
        image->alignment = MAX(image->alignment, load->p_align);
    return NULL;
}

static const char *add_header(struct elf_image *image, Elf64_Phdr entry, u64 file_size)
{
    if (entry.p_type == PT_LOAD) {
        if (!entry.p_filesz) /* only zeros: its offset means nothing, and may be past the end */
            entry.p_offset = entry.p_vaddr % PAGE_SIZE;
        return add_segment(image, &entry, entry.p_filesz ? file_size : PAGE_SIZE);
    }
    if (entry.p_type == PT_GNU_STACK)
        image->wants_executable_stack = entry.p_flags & PF_X;
    if (entry.p_type == PT_INTERP) {
        image->interpreter_offset = entry.p_offset;
        image->interpreter_size = entry.p_filesz;
        if (entry.p_filesz < 2 || entry.p_filesz > MAX_PATH_SIZE)
            return malformed;
    }
    return NULL;
}

static u64 address_of_offset(const struct elf_image *image, u64 offset)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        if (offset - image->segments[i].offset < image->segments[i].file_size)
            return image->segments[i].address + (offset - image->segments[i].offset);
    }
    return 0;
}

const char *elf_image_read(struct elf_image *image, elf_reader *read, const void *file, u64 size)
{
    Elf64_Ehdr header;
    const char *fault = read(file, 0, &header, sizeof(header)) ? check_header(&header) : truncated;

    if (fault)
        return fault;
    *image = (struct elf_image){
        .is_relocatable = header.e_type == ET_DYN,
        .entry = header.e_entry,
        .start = USER_END,
        .alignment = PAGE_SIZE,
        .header_count = header.e_phnum,
    };
    for (size_t i = 0; !fault && i < header.e_phnum; i++) {
        Elf64_Phdr entry;

        if (header.e_phoff > size ||
            !read(file, header.e_phoff + i * sizeof(entry), &entry, sizeof(entry)))
            return truncated;
        fault = add_header(image, entry, size);
    }
    if (!fault && (image->entry < image->start || image->entry >= image->end))
        return "has no entry point in its code";
    image->headers_address = address_of_offset(image, header.e_phoff);
    return fault;
}
