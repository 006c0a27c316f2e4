#include "host/trace/fields.h"

#include "host/trace/lifetimes.h"
#include "host/trace/precise.h"
#include "host/trace/waits.h"

struct loading {
    struct fields fields;
    struct lifetimes *lifetimes;
};

static const struct field *field_of(struct fields *fields, const struct data_type *record,
                                    u64 offset)
{
    struct pool *pool = &fields->trace->pool, scratch = {0};
    union map_value *slot = map_slot(&fields->by_offset, (uintptr_t)record, offset);

    if (slot->pointer)
        return slot->pointer;

    struct data_field member = data_type_field(&scratch, record, offset);
    const char *name =
        pool_text(pool, bytes_of_text(pool_printf(&scratch, "%s.%s", record->name, member.path)));
    union map_value *known = map_slot(&fields->by_name, (uintptr_t)name, member.offset);

    if (!known->pointer) {
        known->pointer = pool_alloc(pool, sizeof(struct field));
        *(struct field *)known->pointer = (struct field){name, member.offset};
    }
    pool_release(&scratch);
    slot->pointer = known->pointer;
    return slot->pointer;
}

/* The first caller that has a type for the block says what it is. Wrappers only hand it on. */
static const struct data_type *record_allocated(const struct allocation_stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++) {
        const struct place *call = stack->places[i];
        u64 last_byte = call->address - (i == 0); /* the leaf alone is a return address */
        const struct type_finding *finding = object_type(call->object, CLUE_RESULT, last_byte);

        if (finding->record || !finding->is_returned)
            return finding->record;
    }
    return NULL;
}

static const struct data_type *record_of(const struct data_object *object)
{
    if (object->variable_of)
        return object_type(object->variable_of, CLUE_VARIABLE, object->variable)->record;

    const struct data_type *record = object->stack ? record_allocated(object->stack) : NULL;
    return record && record->size <= object->size ? record : NULL;
}

const struct field *fields_find(struct fields *fields, const struct data_object *object,
                                const struct place *instruction, u64 address)
{
    const struct data_type *record = object ? record_of(object) : NULL;
    u64 offset = object ? address - object->start : 0;

    if (record && (offset < record->size || data_type_is_flexible(record)))
        return field_of(fields, record, offset);
    if (record && object->variable_of)
        return field_of(fields, record, offset % record->size);

    /* What follows a block's first record may be more of the same, or anything else. */
    const struct type_finding *operand =
        object_type(instruction->object, CLUE_OPERAND, instruction->address);
    if (operand->record)
        return field_of(fields, operand->record, operand->offset);
    if (record && object->size % record->size == 0)
        return field_of(fields, record, offset % record->size);
    return NULL;
}

void fields_release(struct fields *fields)
{
    free(fields->by_offset.entries);
    free(fields->by_name.entries);
}

static void load_field(void *context, const struct trace_sample *sample)
{
    struct loading *loading = context;
    struct trace *trace = loading->fields.trace;
    struct sampled_op op;
    struct wait wait;

    lifetimes_take(loading->lifetimes, sample);
    if (wait_of_sample(trace, sample, &wait) && wait.reason == WAIT_FUTEX)
        fields_find(&loading->fields, lifetimes_find(loading->lifetimes, sample, wait.object),
                    trace_unknown_place(trace), wait.object);
    if (!trace_sampled_op(trace, sample, &op) || !op.has_linear || op.rip >= KERNEL_HALF_START)
        return;

    const struct place *place = trace_place(trace, sample->thread, op.rip, sample->time);
    fields_find(&loading->fields, lifetimes_find(loading->lifetimes, sample, op.linear),
                place ?: trace_unknown_place(trace), op.linear);
}

void trace_load_fields(struct trace *trace)
{
    struct loading loading = {{.trace = trace}, lifetimes_new(trace)};

    trace_each_sample_by_time(trace, load_field, &loading);
    lifetimes_free(loading.lifetimes);
    fields_release(&loading.fields);
}
