#include "host/elf/dwarf_types.h"

#include <dwarf.h>

#define MAX_NESTING 32

/* A type that is only declared here, or lies in a type unit, is followed to its definition. */
static bool peel_type_of(Dwarf_Die *die, Dwarf_Die *type, const char **typedef_name)
{
    Dwarf_Attribute attribute;

    if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type))
        return false;
    for (int i = 0; i < 2; i++) {
        if (dwarf_tag(type) == DW_TAG_const_type || dwarf_tag(type) == DW_TAG_volatile_type)
            dwarf_formref_die(dwarf_attr(type, DW_AT_type, &attribute), type);
    }
    *typedef_name = dwarf_tag(type) == DW_TAG_typedef ? dwarf_diename(type) : NULL;
    if (dwarf_peel_type(type, type))
        return false;
    return !dwarf_attr(type, DW_AT_signature, &attribute) || dwarf_formref_die(&attribute, type);
}

static bool number_in(Dwarf_Die *die, unsigned name, u64 *number)
{
    Dwarf_Attribute attribute;

    return !dwarf_formudata(dwarf_attr(die, name, &attribute), number);
}

static void place_bit_field(Dwarf_Die *die, u64 bits, struct data_member *member)
{
    u64 first, from_top;

    /* Before DWARF 5, bits count down from the top of the word that holds them. */
    if (number_in(die, DW_AT_bit_offset, &from_top))
        first = (member->offset + member->size) * 8 - from_top - bits;
    else if (!number_in(die, DW_AT_data_bit_offset, &first))
        return;
    member->offset = first / 8;
    member->size = (first + bits + 7) / 8 - member->offset;
}

static const struct data_type *type_of(struct elf_file *file, Dwarf_Die *die, unsigned depth);

/* False for what takes no bytes of its own at a fixed place: statics, empty and virtual bases. */
static bool read_member(struct elf_file *file, Dwarf_Die *die, unsigned depth,
                        struct data_member *member)
{
    int tag = dwarf_tag(die);
    u64 bits;

    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
        dwarf_hasattr(die, DW_AT_declaration) || dwarf_hasattr(die, DW_AT_virtuality))
        return false;
    *member = (struct data_member){.name = dwarf_diename(die) ?: "",
                                   .type = type_of(file, die, depth + 1)};
    if (!member->type || (tag == DW_TAG_inheritance && !member->type->member_count))
        return false;
    member->size = member->type->size;
    number_in(die, DW_AT_data_member_location, &member->offset);
    if (number_in(die, DW_AT_bit_size, &bits))
        place_bit_field(die, bits, member);
    return true;
}

static void read_members(struct elf_file *file, Dwarf_Die *die, unsigned depth,
                         struct data_type *record)
{
    ARRAY(struct data_member) members = {0};
    struct data_member member;
    Dwarf_Die child;

    for (int end = dwarf_child(die, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (read_member(file, &child, depth, &member))
            *array_push(&members) = member;
    }
    data_type_set_members(record, &file->pool, members.items, members.count);
    free(members.items);
}

static const struct data_type *read_type(struct elf_file *file, Dwarf_Die *die,
                                         const char *typedef_name, unsigned depth)
{
    struct data_type *type = map_get(&file->types, (uintptr_t)die->addr, 0).pointer;
    int tag = dwarf_tag(die);

    if (type || depth == MAX_NESTING)
        return type;
    type = pool_alloc(&file->pool, sizeof(*type));
    type->name = dwarf_diename(die) ?: typedef_name ?: "(anonymous)";
    if (dwarf_aggregate_size(die, &type->size))
        type->size = 0;
    if (tag == DW_TAG_array_type)
        type->element = type_of(file, die, depth + 1);
    if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type)
        read_members(file, die, depth, type);
    map_slot(&file->types, (uintptr_t)die->addr, 0)->pointer = type;
    return type;
}

static const struct data_type *type_of(struct elf_file *file, Dwarf_Die *die, unsigned depth)
{
    const char *typedef_name;
    Dwarf_Die type;

    return peel_type_of(die, &type, &typedef_name) ? read_type(file, &type, typedef_name, depth)
                                                   : NULL;
}

const struct data_type *dwarf_type_of(struct elf_file *file, Dwarf_Die *die)
{
    return type_of(file, die, 0);
}

const struct data_type *dwarf_record_behind(struct elf_file *file, Dwarf_Die *die)
{
    const char *typedef_name;
    Dwarf_Die pointer;

    if (!peel_type_of(die, &pointer, &typedef_name))
        return NULL;

    int tag = dwarf_tag(&pointer);
    if (tag != DW_TAG_pointer_type && tag != DW_TAG_reference_type &&
        tag != DW_TAG_rvalue_reference_type)
        return NULL;
    return data_type_record(type_of(file, &pointer, 0));
}
