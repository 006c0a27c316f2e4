/*
 * libdw can run these instructions too, but only from a function's start up to one address, which
 * for a whole table takes time quadratic in each function's size.
 */

#include "host/elf/cfi/program.h"

#include <dwarf.h>

#include "host/elf/cfi/expression.h"
#include "host/elf/cfi/numbers.h"

#define PACKED_OPERAND_MASK 0x3f /* three instructions carry an operand in their own low bits */
#define MAX_REMEMBERED      16
#define UCONTEXT_RSP_OFFSET 160

struct state {
    struct cfi_rule values;
    u64 cfa_register, cfa_offset; /* assembly counts on these outliving a CFA expression */
    unsigned plt_push_end;
    bool has_no_caller;
};

struct machine {
    struct cfi_builder *builder;
    const Dwarf_CIE *cie;
    u64 address, end;
    struct state now, initial;
    struct state *remembered;
    size_t remembered_count;
};

static struct unwind_value based_on(u64 number, u64 offset)
{
    bool fits = number < UNWIND_REGISTER_COUNT && (u64)(s32)offset == offset;

    return fits ? cfi_value((u8)number, (s32)offset) : cfi_value(UNWIND_NOTHING, 0);
}

static struct unwind_value loaded_from(struct unwind_value address)
{
    if (address.load)
        return cfi_value(UNWIND_NOTHING, 0);
    address.load = true;
    return address;
}

static u64 scaled(const struct machine *machine, u64 factored)
{
    return factored * (u64)machine->cie->data_alignment_factor;
}

static struct unwind_value from_cfa(const struct machine *machine, u64 factored)
{
    u64 offset = scaled(machine, factored);

    return cfi_value((u64)(s32)offset == offset ? UNWIND_CFA : UNWIND_NOTHING, (s32)offset);
}

/* NULL for a register that the walker does not restore. */
static struct unwind_value *column(const struct machine *machine, struct state *state, u64 number)
{
    if (number == machine->cie->return_address_register)
        return &state->values.rule.ip;
    return number == UNWIND_RSP ? &state->values.rule.sp : cfi_callee_saved(&state->values, number);
}

static void set_register(struct machine *machine, u64 number, struct unwind_value value)
{
    struct unwind_value *target = column(machine, &machine->now, number);

    if (target)
        *target = value;
    if (target == &machine->now.values.rule.ip)
        machine->now.has_no_caller = false;
}

static void restore_register(struct machine *machine, u64 number)
{
    const struct unwind_value *initial = column(machine, &machine->initial, number);

    if (initial)
        set_register(machine, number, *initial);
}

static void set_cfa(struct machine *machine, u64 number, u64 offset)
{
    machine->now.cfa_register = number;
    machine->now.cfa_offset = offset;
    machine->now.values.rule.cfa = based_on(number, offset);
    machine->now.plt_push_end = 0;
}

static void add_plt_rows(struct machine *machine, u64 end)
{
    struct cfi_rule values = machine->now.values;

    for (u64 address = machine->address; address < end;) {
        u64 entry = align_down(address, PLT_ENTRY_SIZE);
        bool pushed = address - entry >= machine->now.plt_push_end;

        values.rule.cfa = cfi_value(UNWIND_RSP, pushed ? 2 * sizeof(u64) : sizeof(u64));
        if (!cfi_add_row(machine->builder, address, &values))
            return;
        address = entry + (pushed ? PLT_ENTRY_SIZE : machine->now.plt_push_end);
    }
}

static enum unwind_rule_kind kind_of(const struct machine *machine)
{
    const struct state *state = &machine->now;

    if (state->has_no_caller)
        return UNWIND_RULE_THREAD_ENTRY;
    if (state->values.rule.cfa.base == UNWIND_NOTHING ||
        state->values.rule.ip.base == UNWIND_NOTHING)
        return UNWIND_RULE_NONE;
    if (cfi_values_equal(state->values.rule.cfa, cfi_saved_at(UNWIND_RSP, UCONTEXT_RSP_OFFSET)) &&
        strchr(machine->cie->augmentation, 'S'))
        return UNWIND_RULE_SIGNAL;
    return UNWIND_RULE_CALL;
}

static void advance(struct machine *machine, u64 size)
{
    u64 end = machine->address + MIN(size, machine->end - machine->address);
    enum unwind_rule_kind kind = kind_of(machine);
    struct cfi_rule rule = kind == UNWIND_RULE_CALL ? machine->now.values : cfi_rule_of_kind(kind);

    if (machine->now.plt_push_end)
        add_plt_rows(machine, end);
    else
        cfi_add_row(machine->builder, machine->address, &rule);
    machine->address = end;
}

/* The instructions whose first operand is the register that they describe. */
static bool run_register_instruction(struct machine *machine, u8 instruction, struct reader *in)
{
    u64 number = get_number(in);
    struct unwind_value value;

    switch (instruction) {
    case DW_CFA_restore_extended:
        restore_register(machine, number);
        return true;
    case DW_CFA_undefined:
        set_register(machine, number, cfi_value(UNWIND_NOTHING, 0));
        machine->now.has_no_caller |= number == machine->cie->return_address_register;
        return true;
    case DW_CFA_same_value:
        value = based_on(number, 0);
        break;
    case DW_CFA_register:
        value = based_on(get_number(in), 0);
        break;
    case DW_CFA_offset_extended:
        value = loaded_from(from_cfa(machine, get_number(in)));
        break;
    case DW_CFA_offset_extended_sf:
        value = loaded_from(from_cfa(machine, get_signed_number(in)));
        break;
    case DW_CFA_GNU_negative_offset_extended:
        value = loaded_from(from_cfa(machine, -get_number(in)));
        break;
    case DW_CFA_val_offset:
        value = from_cfa(machine, get_number(in));
        break;
    case DW_CFA_val_offset_sf:
        value = from_cfa(machine, get_signed_number(in));
        break;
    case DW_CFA_expression:
        value = loaded_from(cfi_expression_value(get_bytes(in)));
        break;
    case DW_CFA_val_expression:
        value = cfi_expression_value(get_bytes(in));
        break;
    default:
        return false;
    }
    set_register(machine, number, value);
    return true;
}

static bool run_cfa_instruction(struct machine *machine, u8 instruction, struct reader *in)
{
    struct bytes expression;
    u64 number;

    switch (instruction) {
    case DW_CFA_def_cfa:
        number = get_number(in);
        set_cfa(machine, number, get_number(in));
        return true;
    case DW_CFA_def_cfa_sf:
        number = get_number(in);
        set_cfa(machine, number, scaled(machine, get_signed_number(in)));
        return true;
    case DW_CFA_def_cfa_register:
        set_cfa(machine, get_number(in), machine->now.cfa_offset);
        return true;
    case DW_CFA_def_cfa_offset:
        set_cfa(machine, machine->now.cfa_register, get_number(in));
        return true;
    case DW_CFA_def_cfa_offset_sf:
        set_cfa(machine, machine->now.cfa_register, scaled(machine, get_signed_number(in)));
        return true;
    case DW_CFA_def_cfa_expression:
        expression = get_bytes(in);
        machine->now.values.rule.cfa = cfi_expression_value(expression);
        machine->now.plt_push_end = cfi_expression_plt_push_end(expression);
        return true;
    default:
        return run_register_instruction(machine, instruction, in);
    }
}

static bool run_instruction(struct machine *machine, struct reader *in)
{
    u8 instruction = get_byte(in), operand = instruction & PACKED_OPERAND_MASK;
    u64 code_unit = machine->cie->code_alignment_factor;

    switch (instruction == operand ? instruction : instruction - operand) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_GNU_args_size:
        get_number(in);
        return true;
    case DW_CFA_advance_loc:
        advance(machine, operand * code_unit);
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        advance(machine, get_little_endian(in, BIT(instruction - DW_CFA_advance_loc1)) * code_unit);
        return true;
    case DW_CFA_offset:
        set_register(machine, operand, loaded_from(from_cfa(machine, get_number(in))));
        return true;
    case DW_CFA_restore:
        restore_register(machine, operand);
        return true;
    case DW_CFA_remember_state:
        if (machine->remembered_count == MAX_REMEMBERED)
            return false;
        machine->remembered[machine->remembered_count++] = machine->now;
        return true;
    case DW_CFA_restore_state:
        if (!machine->remembered_count)
            return false;
        machine->now = machine->remembered[--machine->remembered_count];
        return true;
    default:
        return run_cfa_instruction(machine, instruction, in);
    }
}

static bool run(struct machine *machine, struct reader in)
{
    while (in.next != in.end)
        if (!run_instruction(machine, &in) || in.failed)
            return false;
    return true;
}

void cfi_run_program(struct cfi_builder *builder, const Dwarf_CIE *cie, struct bytes instructions,
                     u64 address, u64 size)
{
    struct reader prologue = {cie->initial_instructions, cie->initial_instructions_end, false};
    struct state remembered[MAX_REMEMBERED];
    struct machine machine = {
        .builder = builder,
        .cie = cie,
        .address = address,
        .end = address + size,
        .now.values = cfi_rule_after_call(),
        .initial.values = cfi_rule_after_call(),
        .remembered = remembered,
    };

    if (!cfi_begin_function(builder, address, size) || !run(&machine, prologue))
        return;
    machine.initial = machine.now;
    if (run(&machine, reader_over(instructions)))
        advance(&machine, size);
    else
        cfi_end_rules(builder, machine.address);
}
