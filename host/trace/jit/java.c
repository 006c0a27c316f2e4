#include "host/trace/jit/java.h"

#include <string.h>

#include "host/trace/objects.h"

static bool is_jvm(const struct object *object)
{
    return object->kind == OBJECT_FILE && !strcmp(object->name, "libjvm.so");
}

static bool trace_has_jvm(struct trace *trace)
{
    struct jit_names *jit = &trace->jit;

    while (!jit->has_jvm && jit->objects_seen < trace->objects->all.count)
        jit->has_jvm = is_jvm(trace->objects->all.items[jit->objects_seen++]);
    return jit->has_jvm;
}

static bool has_generated_code_in_jvm(const struct stack *stack)
{
    bool has_generated = false, has_jvm = false;

    for (size_t i = stack->kernel_depth; i < stack->depth; i++) {
        const struct object *object = stack->places[i]->object;

        has_generated |= object->kind == OBJECT_JIT || object->kind == OBJECT_MEMORY;
        has_jvm |= is_jvm(object);
    }
    return has_generated && has_jvm;
}

void java_doubt_stack(struct trace *trace, u64 thread, u64 time, struct stack *stack)
{
    if (likely(!trace_has_jvm(trace)) || stack->end != STACK_WHOLE ||
        !has_generated_code_in_jvm(stack))
        return;

    struct trace_process *process = trace_process(trace, trace_process_of(trace, thread));
    if (!process || !strstr(process_command(trace, process, time), JAVA_FRAME_POINTER_FLAG))
        stack->end = STACK_GUESSED;
}
