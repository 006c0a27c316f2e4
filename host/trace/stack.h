/* From addresses at a moment of the run to places in objects. */
#pragma once

#include "host/trace/object.h"
#include "host/util/pool.h"
#include "lib/wire/sample.h"

struct trace;

/* Leaf first. A return address has the place of the byte before it, which is in the call. */
struct stack {
    u16 depth;
    u16 kernel_depth;
    enum stack_end end;
    const u64 *addresses; /* as in a sample: see stack_address() */
    const struct place *const *places;
};

struct stack_storage {
    u64 addresses[SAMPLE_MAX_DEPTH];
    const struct place *places[SAMPLE_MAX_DEPTH];
};

static inline u64 stack_address(const struct stack *stack, size_t index)
{
    u64 address = stack->addresses[index];

    return index > stack->kernel_depth ? address & ~FRAME_IS_EXACT : address;
}

/* An address in the instruction that the frame is at, which for most is a call. */
static inline u64 stack_instruction(const struct stack *stack, size_t index)
{
    u64 address = stack_address(stack, index);
    bool is_exact = !index || index == stack->kernel_depth || address != stack->addresses[index];

    return address - !is_exact;
}

/* A sample's time was rounded down, perhaps to before the mapping or the exec that it ran in. */
static inline u64 rounded_like_a_sample(u64 time)
{
    return time & ~(BIT(SAMPLE_TIME_SHIFT) - 1);
}

static inline u64 latest_time_of_sample(u64 time)
{
    return time | (BIT(SAMPLE_TIME_SHIFT) - 1);
}

/* In the address space that the thread had at that time. NULL outside executable memory. */
const struct place *trace_place(struct trace *trace, u64 thread, u64 address, u64 time);

/* Stands in for the code of a sample that has no frame left. */
NEVER_NULL const struct place *trace_unknown_place(struct trace *trace);

/* The kernel is linked at the addresses at which it runs. */
NEVER_NULL struct object *trace_kernel(struct trace *trace);

/*
 * Names a sample's frames. The stack ends, as STACK_NOT_CODE, before the first user frame that
 * lies outside executable memory. It points into `sample` and `storage`.
 */
struct stack trace_stack(struct trace *trace, const struct sample *sample,
                         struct stack_storage *storage);

/* Then adds what is known of the language that it ran. */
void trace_finish_stack(struct trace *trace, u64 thread, u64 time, struct stack *stack,
                        struct stack_storage *storage);

/*
 * Both steps for the stack in a stack dump, an exit or a panic, whose ring 0 frames are told by
 * their addresses. A leaf outside executable memory is kept, since a crash is often just that.
 */
struct stack trace_stack_of_bytes(struct trace *trace, u64 thread, struct bytes addresses, u64 time,
                                  u64 end, struct stack_storage *storage);

/* A JSON key such as "no_rule", and a phrase such as "no unwind rule". */
const char *stack_end_key(enum stack_end end);
const char *stack_end_phrase(enum stack_end end);
