#include "host/elf/dwarf_view.h"

#include "host/elf/debug_files.h"
#include "lib/string.h"

static Elf_Scn *add_section(struct dwarf_view *view, u32 type, size_t name, struct bytes bytes)
{
    Elf_Scn *section = elf_newscn(view->elf);
    Elf_Data *data = elf_newdata(section);

    if (data) {
        data->d_buf = (void *)bytes.data;
        data->d_size = bytes.size;
        gelf_update_shdr(
            section, &(GElf_Shdr){.sh_name = (u32)name, .sh_type = type, .sh_size = bytes.size});
    }
    return section;
}

struct dwarf_view *dwarf_view_open(const struct elf_file *file,
                                   const struct dwarf_section *sections, size_t count)
{
    struct dwarf_view *view = xcalloc(1, sizeof(*view));
    GElf_Ehdr header;

    view->elf = elf_clone(file->elf, ELF_C_EMPTY);
    if (!gelf_getehdr(file->elf, &header) || !gelf_newehdr(view->elf, ELFCLASS64))
        return view;
    buffer_append(&view->names, "", 1);
    for (const struct dwarf_section *each = sections; each < sections + count; each++) {
        if (each->bytes.size)
            add_section(view, SHT_PROGBITS, view->names.size, each->bytes);
        buffer_append(&view->names, each->name, strlen(each->name) + 1);
    }
    header.e_shstrndx =
        (u16)elf_ndxscn(add_section(view, SHT_STRTAB, 0, bytes_of_buffer(&view->names)));
    gelf_update_ehdr(view->elf, &header);
    view->dwarf = dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
    return view;
}

void dwarf_view_close(struct dwarf_view *view)
{
    if (!view)
        return;
    dwarf_end(view->dwarf);
    elf_end(view->elf);
    dwarf_view_close(view->shared);
    free(view->names.data);
    free(view);
}

static struct dwarf_view *view_of_whole(struct elf_file *file, struct elf_file *holder,
                                        enum dwarf_use use)
{
    static const char *const names[] = {".debug_info", ".debug_types",       ".debug_abbrev",
                                        ".debug_str",  ".debug_line_str",    ".debug_addr",
                                        ".debug_line", ".debug_str_offsets", ".debug_ranges",
                                        ".debug_loc",  ".debug_rnglists",    ".debug_loclists"};
    struct dwarf_section sections[ARRAY_SIZE(names) + 1];
    size_t count = 0;

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        if (use == DWARF_WITH_LOCATIONS || !strstr(names[i], "_loc"))
            sections[count++] =
                (struct dwarf_section){names[i], elf_file_section_bytes(holder, names[i])};
    }
    /* dwz may share strings alone, and libdw takes those for no DWARF. */
    if (!elf_file_has_dwarf(holder))
        sections[count++] = (struct dwarf_section){".debug_frame", bytes_of_text("none")};
    if (holder->problem)
        elf_file_complain(file, "in %s, %s", holder->path, holder->problem);
    return dwarf_view_open(holder, sections, count);
}

struct elf_file *elf_file_dwarf_holder(struct elf_file *file)
{
    if (elf_file_has_dwarf(file))
        return file;
    return elf_file_has_dwarf(elf_file_debug(file)) ? file->debug : NULL;
}

Dwarf *elf_file_dwarf(struct elf_file *file, enum dwarf_use use)
{
    if (file->views[use])
        return file->views[use]->dwarf;

    struct elf_file *holder = elf_file_dwarf_holder(file);
    if (!holder)
        return NULL;

    struct dwarf_view *view = file->views[use] = view_of_whole(file, holder, use);
    if (view->dwarf && debug_file_shared(file, holder)) {
        view->shared = view_of_whole(file, file->shared, use);
        dwarf_setalt(view->dwarf, view->shared->dwarf);
    }
    return view->dwarf;
}
