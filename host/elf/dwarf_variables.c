#include "host/elf/dwarf_variables.h"

#include <dwarf.h>
#include <string.h>

#include "host/elf/dwarf_index.h"
#include "host/elf/dwarf_types.h"

#define MAX_NESTING   32
#define RBP           6
#define CFA_ABOVE_RBP 16 /* the saved RBP and the return address */

/* The attribute's location at `pc`, if that takes just one operation. */
static const Dwarf_Op *sole_operation(Dwarf_Attribute *attribute, u64 pc)
{
    Dwarf_Op *operations;
    size_t count;

    if (dwarf_getlocation_addr(attribute, pc, &operations, &count, 1) != 1 || count != 1)
        return NULL;
    return operations;
}

static bool fixed_address_of(Dwarf_Die *variable, u64 *address)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *operation;
    size_t count;

    if (dwarf_getlocation(dwarf_attr(variable, DW_AT_location, &location), &operation, &count) ||
        count != 1)
        return false;
    *address = operation->number;
    if (operation->atom == DW_OP_addrx || operation->atom == DW_OP_GNU_addr_index)
        return !dwarf_getlocation_attr(&location, operation, &indexed) &&
               !dwarf_formaddr(&indexed, address);
    return operation->atom == DW_OP_addr;
}

static void index_globals(struct elf_file *file, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die die;
    u64 address;

    for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_variable && fixed_address_of(&die, &address))
            map_slot(&file->globals, address, 0)->pointer =
                (void *)pool_bytes(&file->pool, (struct bytes){(u8 *)&die, sizeof(die)}).data;
        if (depth < MAX_NESTING &&
            (tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block))
            index_globals(file, &die, depth + 1);
    }
}

static Dwarf_Die *global_at(struct elf_file *file, u64 address)
{
    struct dwarf_index *index = dwarf_index_of(file, DWARF_FOR_NAMES);

    for (size_t i = 0; !file->globals_tried && i < index->units.count; i++) {
        struct unit *unit = index->units.items[i];

        unit_read_functions(index, unit);
        index_globals(file, unit->split ? &unit->split->die : &unit->die, 0);
    }
    file->globals_tried = true;
    return map_get(&file->globals, address, 0).pointer;
}

const struct data_type *dwarf_record_at(struct elf_file *file, u64 address)
{
    Dwarf_Die *variable = global_at(file, address);

    return variable ? data_type_record(dwarf_type_of(file, variable)) : NULL;
}

const struct data_type *dwarf_record_behind_global(struct elf_file *file, u64 address)
{
    Dwarf_Die *variable = global_at(file, address);

    return variable ? dwarf_record_behind(file, variable) : NULL;
}

/* The function that holds `pc`, and then its blocks and inlined calls that do. */
static size_t scopes_at(struct elf_file *file, u64 pc, Dwarf_Die scopes[MAX_NESTING])
{
    struct dwarf_index *index = dwarf_index_of(file, DWARF_WITH_LOCATIONS);
    struct unit *unit = unit_at(index, pc);
    const struct die_range *function = unit ? unit_function_at(index, unit, pc) : NULL;
    size_t count = 0;

    if (!function)
        return 0;

    Dwarf_Die scope = function->die;
    do
        scopes[count++] = scope;
    while (count < MAX_NESTING && unit_enter_scope(unit, &scope, pc));
    return count;
}

static bool is_in_frame(Dwarf_Die *function, u64 pc, s64 offset, struct spot spot)
{
    Dwarf_Attribute attribute;
    const Dwarf_Op *base = sole_operation(dwarf_attr(function, DW_AT_frame_base, &attribute), pc);

    if (base && base->atom == DW_OP_call_frame_cfa)
        return spot.base == RBP && spot.offset == offset + CFA_ABOVE_RBP;
    return base && base->atom == DW_OP_reg0 + spot.base && spot.offset == offset;
}

static bool is_at(Dwarf_Die *variable, Dwarf_Die *function, u64 pc, struct spot spot)
{
    Dwarf_Attribute attribute;
    const Dwarf_Op *place = sole_operation(dwarf_attr(variable, DW_AT_location, &attribute), pc);

    if (!place)
        return false;
    if (!spot.is_in_memory)
        return place->atom == DW_OP_reg0 + spot.base;
    if (place->atom == DW_OP_fbreg)
        return is_in_frame(function, pc, (s64)place->number, spot);
    return place->atom == DW_OP_breg0 + spot.base && (s64)place->number == spot.offset;
}

const struct data_type *dwarf_record_behind_local(struct elf_file *file, u64 pc, struct spot spot)
{
    Dwarf_Die scopes[MAX_NESTING], die;
    size_t count = scopes_at(file, pc, scopes);
    const struct data_type *largest = NULL;

    /* A pointer to a first member or a base class is at the same spot as one to the whole. */
    for (size_t i = 0; i < count; i++) {
        for (int end = dwarf_child(&scopes[i], &die); !end; end = dwarf_siblingof(&die, &die)) {
            const struct data_type *record =
                is_at(&die, scopes, pc, spot) ? dwarf_record_behind(file, &die) : NULL;

            if (record && (!largest || record->size > largest->size))
                largest = record;
        }
    }
    return largest;
}

const struct data_type *dwarf_record_returned(struct elf_file *file, u64 pc)
{
    Dwarf_Die scopes[MAX_NESTING];

    return scopes_at(file, pc, scopes) ? dwarf_record_behind(file, scopes) : NULL;
}

const struct data_type *dwarf_record_allocated(struct elf_file *file, u64 pc)
{
    Dwarf_Die scopes[MAX_NESTING];

    for (size_t i = scopes_at(file, pc, scopes); i-- > 0;) {
        const char *name = dwarf_diename(&scopes[i]);

        if (name && !strcmp(name, "allocate"))
            return dwarf_record_behind(file, &scopes[i]);
    }
    return NULL;
}

const struct data_type *dwarf_record_of_method(struct elf_file *file, u64 pc)
{
    Dwarf_Die scopes[MAX_NESTING], this;
    Dwarf_Attribute attribute;

    if (!scopes_at(file, pc, scopes) ||
        !dwarf_formref_die(dwarf_attr_integrate(scopes, DW_AT_object_pointer, &attribute), &this))
        return NULL;
    return dwarf_record_behind(file, &this);
}
