#include "host/elf/dwarf_split.h"

#include <dwarf.h>

#include "host/elf/cfi/numbers.h"
#include "host/elf/debug_files.h"
#include "host/elf/dwarf_package.h"

#define STANDARD_VERSION 5 /* before it, all this was a GNU extension */

struct skeleton {
    u64 id, base_address;
    struct bytes addresses, ranges; /* its own parts of the program's sections */
};

struct split_sections {
    struct bytes entries, abbreviations, string_offsets, range_lists;
};

static Dwarf_Attribute *either(Dwarf_Die *die, unsigned name, unsigned older, Dwarf_Attribute *out)
{
    return dwarf_attr(die, name, out) ?: dwarf_attr(die, older, out);
}

static u64 number_in(Dwarf_Attribute *attribute)
{
    Dwarf_Word number;

    return dwarf_formudata(attribute, &number) ? 0 : number;
}

static u64 id_of(Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    u64 id = number_in(dwarf_attr(unit, DW_AT_GNU_dwo_id, &attribute));

    if (!id)
        dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

static struct skeleton read_skeleton(struct elf_file *holder, Dwarf_Die *die)
{
    struct skeleton skeleton = {.id = id_of(die)};
    Dwarf_Attribute attribute;

    dwarf_lowpc(die, &skeleton.base_address);
    skeleton.addresses =
        bytes_from(elf_file_section_bytes(holder, ".debug_addr"),
                   number_in(either(die, DW_AT_addr_base, DW_AT_GNU_addr_base, &attribute)));
    skeleton.ranges = bytes_from(elf_file_section_bytes(holder, ".debug_ranges"),
                                 number_in(dwarf_attr(die, DW_AT_GNU_ranges_base, &attribute)));
    return skeleton;
}

static struct split_sections whole_sections(struct elf_file *file)
{
    return (struct split_sections){
        .entries = elf_file_section_bytes(file, ".debug_info.dwo"),
        .abbreviations = elf_file_section_bytes(file, ".debug_abbrev.dwo"),
        .string_offsets = elf_file_section_bytes(file, ".debug_str_offsets.dwo"),
        .range_lists = elf_file_section_bytes(file, ".debug_rnglists.dwo"),
    };
}

/* With its addresses beside it, libdw can read a split unit as it does any other. */
static struct split_unit *unit_in(struct elf_file *file, const struct split_sections *parts,
                                  const struct skeleton *skeleton)
{
    const struct dwarf_section sections[] = {
        {".debug_info", parts->entries},
        {".debug_abbrev", parts->abbreviations},
        {".debug_str_offsets", parts->string_offsets},
        {".debug_rnglists", parts->range_lists},
        {".debug_str", elf_file_section_bytes(file, ".debug_str.dwo")},
        {".debug_addr", skeleton->addresses},
    };
    struct split_unit *unit = xcalloc(1, sizeof(*unit));
    Dwarf_CU *each = NULL;

    unit->view = dwarf_view_open(file, sections, ARRAY_SIZE(sections));
    while (!dwarf_get_units(unit->view->dwarf, each, &each, NULL, NULL, &unit->die, NULL)) {
        if (dwarf_tag(&unit->die) != DW_TAG_compile_unit || id_of(&unit->die) != skeleton->id)
            continue;
        dwarf_cu_info(each, &unit->version, NULL, NULL, NULL, NULL, NULL, &unit->offset_size);
        unit->entries = parts->entries;
        unit->range_lists =
            unit->version < STANDARD_VERSION ? skeleton->ranges : parts->range_lists;
        unit->base_address = skeleton->base_address;
        return unit;
    }
    split_unit_close(unit);
    return NULL;
}

static struct split_unit *unit_in_package(struct elf_file *package, const struct skeleton *skeleton)
{
    struct package_row row =
        package_find(elf_file_section_bytes(package, ".debug_cu_index"), skeleton->id);

    if (!row.number)
        return NULL;

    struct split_sections parts = whole_sections(package);
    parts.entries = package_share(&row, DW_SECT_INFO, parts.entries);
    parts.abbreviations = package_share(&row, DW_SECT_ABBREV, parts.abbreviations);
    parts.string_offsets = package_share(&row, DW_SECT_STR_OFFSETS, parts.string_offsets);
    parts.range_lists = package_share(&row, DW_SECT_RNGLISTS, parts.range_lists);
    return unit_in(package, &parts, skeleton);
}

/* Each type unit may have a section of its own, of the same name. */
static struct split_unit *unit_in_own_file(struct elf_file *own, const struct skeleton *skeleton)
{
    struct split_sections parts = whole_sections(own);
    GElf_Shdr header;

    for (Elf_Scn *section = elf_file_section(own, ".debug_info.dwo", &header); section;
         section = elf_file_next_section(own, section, ".debug_info.dwo", &header)) {
        parts.entries = elf_file_bytes_of(own, section);

        struct split_unit *unit = unit_in(own, &parts, skeleton);
        if (unit) {
            unit->own_file = own;
            return unit;
        }
    }
    elf_file_close(own);
    return NULL;
}

struct split_unit *split_unit_open(struct elf_file *file, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(either(die, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &attribute));

    if (!name)
        return NULL;

    struct skeleton skeleton = read_skeleton(elf_file_dwarf_holder(file), die);
    struct elf_file *package = debug_file_package(file);
    struct split_unit *unit = package ? unit_in_package(package, &skeleton) : NULL;
    const char *stale = package ? package->path : NULL;
    path_list paths = debug_file_split_paths(
        file, dwarf_formstring(dwarf_attr(die, DW_AT_comp_dir, &attribute)), name);

    for (size_t i = 0; i < paths.count && !unit; i++) {
        struct elf_file *own = elf_file_open(paths.items[i]);

        if (own) {
            stale = paths.items[i];
            unit = unit_in_own_file(own, &skeleton);
        }
    }
    if (!unit && stale)
        elf_file_complain(file, "%s is damaged or from another build", stale);
    else if (!unit)
        elf_file_complain(file, "%s is missing, and there is no .dwp file", paths.items[0]);
    free(paths.items);
    return unit;
}

void split_unit_close(struct split_unit *unit)
{
    if (!unit)
        return;
    dwarf_view_close(unit->view);
    elf_file_close(unit->own_file);
    free(unit);
}

static u64 offset_of_list(const struct split_unit *unit, const Dwarf_Attribute *ranges)
{
    struct reader in = reader_at(unit->entries, (u64)(ranges->valp - unit->entries.data));
    u64 header_size = unit->offset_size == sizeof(u32) ? 12 : 20;

    if (ranges->form != DW_FORM_rnglistx)
        return get_little_endian(&in, unit->offset_size);
    return header_size + number_at(unit->range_lists,
                                   header_size + get_number(&in) * unit->offset_size,
                                   unit->offset_size);
}

static ptrdiff_t next_pair(const struct split_unit *unit, u64 at, Dwarf_Addr *base,
                           Dwarf_Addr *start, Dwarf_Addr *end)
{
    for (struct reader in = reader_at(unit->range_lists, at);;) {
        u64 first = get_little_endian(&in, sizeof(u64));
        u64 second = get_little_endian(&in, sizeof(u64));

        if (in.failed || (!first && !second))
            return 0;
        if (first != UINT64_MAX) {
            *start = *base + first;
            *end = *base + second;
            return in.next - unit->range_lists.data;
        }
        *base = second;
    }
}

ptrdiff_t split_unit_ranges(const struct split_unit *unit, Dwarf_Die *die, ptrdiff_t at,
                            Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end)
{
    Dwarf_Attribute ranges;

    if (!dwarf_attr(die, DW_AT_ranges, &ranges))
        return dwarf_ranges(die, at, base, start, end);
    if (!at) {
        at = (ptrdiff_t)offset_of_list(unit, &ranges);
        *base = unit->base_address;
    }
    if (unit->version < STANDARD_VERSION)
        return next_pair(unit, (u64)at, base, start, end);
    return dwarf_ranges(die, at, base, start, end);
}
