#include "host/elf/cfi.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "host/elf/cfi/contexts.h"
#include "host/elf/cfi/derive.h"
#include "host/elf/cfi/dwarf.h"
#include "host/elf/cfi/go.h"
#include "host/elf/go_table.h"
#include "host/elf/inflate.h"
#include "host/util/progress.h"

/* Every program has this much without rules, from the compiler's own start files. */
#define START_FILES_SIZE 256

struct image {
    struct bytes file;
    Elf *elf;
    ARRAY(Elf64_Phdr) segments; /* those wholly in the file */
    size_t section_names;
    struct buffer expanded;
};

static bool is_x86_64(Elf *elf)
{
    GElf_Ehdr header;

    return elf && gelf_getehdr(elf, &header) && header.e_ident[EI_CLASS] == ELFCLASS64 &&
           header.e_ident[EI_DATA] == ELFDATA2LSB && header.e_machine == EM_X86_64;
}

static bool is_in_file(const struct image *image, u64 offset, u64 size)
{
    return offset <= image->file.size && size <= image->file.size - offset;
}

static void read_segments(struct image *image, struct cfi_builder *builder)
{
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
        if (!is_in_file(image, segment.p_offset, segment.p_filesz))
            continue;
        *array_push(&image->segments) = segment;
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
            *array_push(&builder->segments) = segment;
    }
}

/* Empty if there is none. */
static struct cfi_section section_named(const struct image *image, const char *name)
{
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS ||
            !is_in_file(image, header.sh_offset, header.sh_size))
            continue;

        const char *found = elf_strptr(image->elf, image->section_names, header.sh_name);

        if (found && strcmp(found, name) == 0)
            return (struct cfi_section){
                .bytes = {image->file.data + header.sh_offset, header.sh_size},
                .address = header.sh_addr,
                .is_compressed = header.sh_flags & SHF_COMPRESSED,
            };
    }
    return (struct cfi_section){0};
}

/* From `address` to the end of its segment. */
static struct cfi_section loaded_at(const struct image *image, u64 address)
{
    for (size_t i = 0; i < image->segments.count; i++) {
        const Elf64_Phdr *segment = &image->segments.items[i];
        u64 skip = address - segment->p_vaddr;

        if (segment->p_type == PT_LOAD && skip < segment->p_filesz)
            return (struct cfi_section){
                {image->file.data + segment->p_offset + skip, segment->p_filesz - skip},
                address,
                false};
    }
    return (struct cfi_section){0};
}

static struct cfi_section find_eh_frame(const struct image *image)
{
    struct cfi_section section = section_named(image, ".eh_frame");

    for (size_t i = 0; i < image->segments.count && !section.bytes.size; i++) {
        const Elf64_Phdr *segment = &image->segments.items[i];
        u64 address = 0;

        if (segment->p_type == PT_GNU_EH_FRAME)
            address = cfi_eh_frame_address(loaded_at(image, segment->p_vaddr));
        if (address)
            section = loaded_at(image, address);
    }
    return section;
}

static struct cfi_section find_debug_frame(struct image *image)
{
    struct cfi_section section = section_named(image, ".debug_frame");
    struct bytes legacy = section_named(image, ".zdebug_frame").bytes;

    if (!section.is_compressed && !legacy.size)
        return section;

    bool is_sound = section.is_compressed ? inflate_section(section.bytes, &image->expanded)
                                          : inflate_legacy_section(legacy, &image->expanded);
    return (struct cfi_section){
        .bytes = {image->expanded.data, is_sound ? image->expanded.size : 0}};
}

static void add_go(const struct image *image, struct cfi_builder *builder)
{
    bool is_go = section_named(image, ".go.buildinfo").bytes.size ||
                 section_named(image, ".gopclntab").bytes.size;
    struct elf_file *file = is_go ? elf_file_of_bytes(image->file) : NULL;

    if (file) {
        u64 text_address;
        struct bytes table = go_table_bytes(file, &text_address);

        cfi_add_go_functions(builder, table, text_address);
    }
    elf_file_close(file);
}

/* An executable segment may hold data too, so sections are the better guide. */
static void find_code(const struct image *image, struct cfi_builder *builder)
{
    GElf_Shdr header;

    for (Elf_Scn *section = elf_nextscn(image->elf, NULL); section;
         section = elf_nextscn(image->elf, section)) {
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS &&
            header.sh_flags & SHF_EXECINSTR && is_in_file(image, header.sh_offset, header.sh_size))
            *array_push(&builder->code) =
                (struct cfi_span){header.sh_offset, header.sh_offset + header.sh_size};
    }
    for (size_t i = 0, count = builder->code.count ? 0 : builder->segments.count; i < count; i++) {
        const Elf64_Phdr *segment = &builder->segments.items[i];

        *array_push(&builder->code) =
            (struct cfi_span){segment->p_offset, segment->p_offset + segment->p_filesz};
    }
}

static void close_image(struct image *image)
{
    free(image->segments.items);
    free(image->expanded.data);
    elf_end(image->elf);
}

static bool open_image(struct image *image, struct bytes file)
{
    if (file.size < sizeof(Elf64_Ehdr) || memcmp(file.data, ELFMAG, SELFMAG) != 0)
        return false;
    elf_version(EV_CURRENT);
    *image = (struct image){.file = file, .elf = elf_memory((char *)file.data, file.size)};
    if (!is_x86_64(image->elf)) {
        close_image(image);
        return false;
    }
    elf_getshdrstrndx(image->elf, &image->section_names);
    return true;
}

static void add_debug_file(struct cfi_builder *builder, struct bytes file)
{
    struct image image;

    if (!open_image(&image, file))
        return;
    cfi_add_debug_frame(builder, image.elf, find_debug_frame(&image));
    close_image(&image);
}

bool cfi_compile(struct bytes elf_file, const struct cfi_debug_finder *debug, struct buffer *table)
{
    PROGRESS_STEP("building unwind tables");
    struct cfi_builder builder = {.file = elf_file};
    struct image image;

    if (!open_image(&image, elf_file))
        return false;
    read_segments(&image, &builder);
    find_code(&image, &builder);
    add_go(&image, &builder);
    cfi_add_eh_frame(&builder, image.elf, find_eh_frame(&image));
    cfi_add_debug_frame(&builder, image.elf, find_debug_frame(&image));
    cfi_add_context_starts(&builder);
    if (debug && cfi_uncovered_size(&builder) > START_FILES_SIZE)
        add_debug_file(&builder, debug->find(debug->context));
    cfi_derive(&builder);
    cfi_finish(&builder, table);
    close_image(&image);
    return true;
}
