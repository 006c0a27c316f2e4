#include "host/elf/elf_needs.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

/* Headers are copied out one by one, since a file need not align them. */
struct elf_view {
    struct bytes file;
    Elf64_Ehdr header;
};

static bool holds(struct bytes whole, u64 offset, u64 size)
{
    return offset <= whole.size && size <= whole.size - offset;
}

static Elf64_Phdr segment_at(const struct elf_view *elf, size_t index)
{
    Elf64_Phdr segment;

    memcpy(&segment, elf->file.data + elf->header.e_phoff + index * sizeof(segment),
           sizeof(segment));
    return segment;
}

static enum elf_verdict check_header(struct elf_view *elf, struct elf_needs *needs)
{
    const Elf64_Ehdr *header = &elf->header;

    if (elf->file.size < SELFMAG || memcmp(elf->file.data, ELFMAG, SELFMAG) != 0)
        return ELF_NOT_ELF;
    if (elf->file.size < sizeof(Elf32_Ehdr))
        return ELF_TRUNCATED;
    memcpy(&elf->header, elf->file.data, MIN(sizeof(*header), elf->file.size));
    needs->machine = header->e_ident[EI_DATA] == ELFDATA2MSB ? __builtin_bswap16(header->e_machine)
                                                             : header->e_machine;
    if (needs->machine != EM_X86_64 && needs->machine != EM_386)
        return ELF_OTHER_MACHINE;
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || needs->machine == EM_386)
        return ELF_32_BIT;
    if (elf->file.size < sizeof(*header))
        return ELF_TRUNCATED;
    if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
        return ELF_NOT_LINKED;
    if (header->e_phentsize != sizeof(Elf64_Phdr) || !header->e_phnum)
        return ELF_DAMAGED;
    if (!holds(elf->file, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr)))
        return ELF_TRUNCATED;
    needs->has_entry = header->e_entry;
    return ELF_LOADABLE;
}

static bool segments_are_whole(const struct elf_view *elf)
{
    for (size_t i = 0; i < elf->header.e_phnum; i++) {
        Elf64_Phdr segment = segment_at(elf, i);
        bool is_read = segment.p_type == PT_LOAD || segment.p_type == PT_INTERP ||
                       segment.p_type == PT_DYNAMIC;

        if (is_read && segment.p_filesz && !holds(elf->file, segment.p_offset, segment.p_filesz))
            return false;
    }
    return true;
}

static struct bytes content_of(const struct elf_view *elf, Elf64_Phdr segment)
{
    return (struct bytes){elf->file.data + (segment.p_filesz ? segment.p_offset : 0),
                          segment.p_filesz};
}

/* From `address` to the end of its segment. */
static struct bytes loaded_at(const struct elf_view *elf, u64 address)
{
    for (size_t i = 0; i < elf->header.e_phnum; i++) {
        Elf64_Phdr segment = segment_at(elf, i);
        u64 offset = address - segment.p_vaddr;

        if (segment.p_type == PT_LOAD && offset < segment.p_filesz)
            return (struct bytes){content_of(elf, segment).data + offset,
                                  segment.p_filesz - offset};
    }
    return (struct bytes){0};
}

static bool copy_string(struct bytes strings, u64 offset, char **text)
{
    if (offset >= strings.size || !memchr(strings.data + offset, '\0', strings.size - offset))
        return false;
    free(*text);
    *text = xstrdup((const char *)strings.data + offset);
    return true;
}

static bool next_tag(struct bytes *dynamic, Elf64_Dyn *tag)
{
    if (dynamic->size < sizeof(*tag))
        return false;
    memcpy(tag, dynamic->data, sizeof(*tag));
    dynamic->data += sizeof(*tag);
    dynamic->size -= sizeof(*tag);
    return tag->d_tag != DT_NULL;
}

/* Where the string that a tag names belongs, or NULL for any other tag. */
static char **string_place(struct elf_needs *needs, Elf64_Sxword tag)
{
    switch (tag) {
    case DT_NEEDED:
        return array_push(&needs->libraries);
    case DT_SONAME:
        return &needs->soname;
    case DT_RPATH:
        return &needs->rpath;
    case DT_RUNPATH:
        return &needs->runpath;
    default:
        return NULL;
    }
}

static bool read_dynamic(const struct elf_view *elf, struct bytes dynamic, struct elf_needs *needs)
{
    struct bytes strings = {0};
    Elf64_Dyn tag;

    for (struct bytes rest = dynamic; next_tag(&rest, &tag);) {
        if (tag.d_tag == DT_STRTAB)
            strings = loaded_at(elf, tag.d_un.d_ptr);
        if (tag.d_tag == DT_FLAGS_1)
            needs->skips_default_folders = tag.d_un.d_val & DF_1_NODEFLIB;
    }
    for (struct bytes rest = dynamic; next_tag(&rest, &tag);) {
        char **place = string_place(needs, tag.d_tag);

        if (place && !copy_string(strings, tag.d_un.d_val, place))
            return false;
    }
    return true;
}

enum elf_verdict elf_needs_read(struct bytes file, struct elf_needs *needs)
{
    struct elf_view elf = {.file = file};

    *needs = (struct elf_needs){0};
    enum elf_verdict verdict = check_header(&elf, needs);

    if (verdict != ELF_LOADABLE)
        return verdict;
    if (!segments_are_whole(&elf))
        return ELF_TRUNCATED;
    for (size_t i = 0; i < elf.header.e_phnum; i++) {
        Elf64_Phdr segment = segment_at(&elf, i);

        if (segment.p_type == PT_INTERP &&
            !copy_string(content_of(&elf, segment), 0, &needs->interpreter))
            return ELF_DAMAGED;
        if (segment.p_type == PT_DYNAMIC && !read_dynamic(&elf, content_of(&elf, segment), needs))
            return ELF_DAMAGED;
    }
    return ELF_LOADABLE;
}

void elf_needs_release(struct elf_needs *needs)
{
    for (size_t i = 0; i < needs->libraries.count; i++)
        free(needs->libraries.items[i]);
    free(needs->libraries.items);
    free(needs->interpreter);
    free(needs->soname);
    free(needs->rpath);
    free(needs->runpath);
    *needs = (struct elf_needs){0};
}
